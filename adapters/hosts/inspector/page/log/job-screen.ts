// The page's copies of the screens that a host keeps. They stay for when that host has gone.
import { Terminal } from '@xterm/xterm'
import type { ScreenUpdate } from '../../../control/wire.js'
import { ask } from '../ask.js'
import { pathTo, type Host, type Job } from '../hosts.js'

const mostScreens = 30
const cursorMode = 25
const hyperlink = 8
const clipboard = 52

const screens = new Map<Job, JobScreen>()

export class JobScreen {
  readonly terminal: Terminal
  isDrawn = false
  /** It shows all the output of a job that has ended. */
  isFinal = false
  showsCursor = true
  /** Undefined while it needs the whole screen. */
  #offset: number | undefined

  constructor(readonly job: Job) {
    const { columns, rows } = job.view.terminal!
    this.terminal = new Terminal({ cols: columns, rows, scrollback: 0, logLevel: 'off' })
    const { parser } = this.terminal
    for (const command of [hyperlink, clipboard]) parser.registerOscHandler(command, () => true)
    for (const final of 'hl') {
      parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
        if (modes.includes(cursorMode)) this.showsCursor = final === 'h'
        return false
      })
    }
  }

  /** Takes the job's next bytes, or waits a while for some. */
  async advance(signal: AbortSignal): Promise<void> {
    const offset = this.#offset
    const query = offset === undefined ? '' : `&offset=${offset}&wait=1000`
    const update = await ask<ScreenUpdate>(pathTo(this.job, 'screen') + query, { signal })
    if (offset === this.#offset) await this.#take(update)
  }

  async refresh(): Promise<void> {
    await this.#take(await ask<ScreenUpdate>(pathTo(this.job, 'screen')))
  }

  async #take({ text, isRedraw, nextOffset, size, terminal: { columns, rows }, job }: ScreenUpdate) {
    const { terminal } = this
    if (isRedraw) {
      terminal.resize(columns, rows)
      terminal.write('\x1bc\x1b[?25h')
      this.isDrawn = true
    }
    const isResized = terminal.cols !== columns || terminal.rows !== rows
    this.#offset = isResized ? undefined : nextOffset
    if (isResized) return
    this.isFinal = job.finishedAt !== undefined && nextOffset >= size
    const bytes = Uint8Array.from(atob(text), (byte) => byte.charCodeAt(0))
    await new Promise<void>((resolve) => terminal.write(bytes, resolve))
  }
}

export function screenOf(job: Job): JobScreen {
  const screen = screens.get(job) ?? new JobScreen(job)
  screens.delete(job)
  screens.set(job, screen)
  for (const [oldest, { terminal }] of screens) {
    if (screens.size <= mostScreens) break
    // The one on show is asked for at each drawing, so it is among the newest.
    terminal.dispose()
    screens.delete(oldest)
  }
  return screen
}

/** Before a host goes: the screens that were shown, and those of its latest jobs. */
export async function hearLastOfScreens(host: Host): Promise<void> {
  const shown = [...screens.keys()].filter((job) => job.host === host)
  const latest = [...host.jobs.values()].filter(({ view }) => view.terminal).reverse()
  const wanted = [...new Set([...shown.reverse(), ...latest])].slice(0, mostScreens - 1).map(screenOf)
  await Promise.allSettled(wanted.filter(({ isFinal }) => !isFinal).map((screen) => screen.refresh()))
}
