/* oxlint-disable no-control-regex -- control characters are this file's subject */
import type { ScreenUpdate } from '../../control/wire.js'
import { print } from './print.js'

/** The job's host answers these. A second answer, from the person's terminal, would reach the job as typing. */
const queries = /\x1b\[(?:[>=]?0?c|\??[56]n|>0?q|\?u|\??\d+\$p)|\x1b\]\d+;(?:\w*;)?\?(?:\x07|\x1b\\)/g

/** Undoes what a full-screen program turns on. */
const ordinaryModes = Object.values({
  // Setting the region moves the cursor, which is therefore saved and put back.
  scrollingRegion: '\x1b7\x1b[?6l\x1b[r\x1b8\x1b(B',
  text: '\x1b[0m\x1b[4l\x1b[?7h',
  cursor: '\x1b[?25h\x1b[0 q',
  mouse: '\x1b[?9l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l',
  keys: '\x1b[?2004l\x1b[?1l\x1b>',
}).join('')

/** The person's terminal, while it shows a job's. Like `print`, each method says whether anybody still reads. */
export class OwnTerminal {
  #isAlternate = false
  #isUsed = false

  async show({ text, isRedraw }: Pick<ScreenUpdate, 'text' | 'isRedraw'>): Promise<boolean> {
    if (isRedraw && this.#isUsed) await this.restore()
    this.#isUsed = true
    const bytes = Buffer.from(text, 'base64').toString('latin1').replace(queries, '')
    const lastSwitch = [...bytes.matchAll(/\x1b\[\?1049([hl])/g)].at(-1)
    if (lastSwitch) this.#isAlternate = lastSwitch[1] === 'h'
    return print(Buffer.from(bytes, 'latin1'))
  }

  restore(): Promise<boolean> {
    const toNormalScreen = this.#isAlternate ? '\x1b[?1049l' : ''
    this.#isAlternate = false
    return print(toNormalScreen + ordinaryModes)
  }
}
