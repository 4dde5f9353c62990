/* oxlint-disable no-control-regex -- control characters are this file's subject */
import { setMaxListeners } from 'node:events'
import { constants } from 'node:os'
import { messageOf } from '../../../text/wording.js'
import type { LogPage } from '../../control/wire.js'
import { exitCodeFor } from './ending.js'
import type { Target } from './find.js'
import { readKeyboard } from './keyboard.js'
import { isOver } from './logs.js'
import { print, say } from './print.js'
import { shareWindowSize } from './window-size.js'

/** The job's host answers these. A second answer, from the person's terminal, would reach the job as typing. */
const queries = /\x1b\[(?:[>=]?0?c|\??[56]n|>0?q|\?u|\??\d+\$p)|\x1b\]\d+;(?:\w*;)?\?(?:\x07|\x1b\\)/g

/** Undoes what a full-screen program turns on: colours, a hidden cursor, the mouse, bracketed paste and its own keys. */
const ordinaryModes = '\x1b[0m\x1b[?25h\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?2004l\x1b[?1l\x1b>'

const replayBytes = 32 * 1024
const replayLines = 20
const lastKeysMs = 1000

export async function attach(target: Target): Promise<number> {
  const { ref, takesInput, terminal, finishedAt } = target.job
  if (!takesInput) {
    const why = finishedAt === undefined ? 'was started with neither tty nor stdin' : 'has ended'
    throw new Error(`${ref} ${why}; read it with xstate-jobs logs`)
  }
  const isScreen = terminal !== undefined && process.stdout.isTTY
  if (process.stdin.isTTY) say(`attached to ${ref}; Ctrl-] detaches`)

  const detached = new AbortController()
  const { signal } = detached
  // A state folder's routes run in this process, and each read listens for as long as it might have waited.
  setMaxListeners(0, signal)
  let exitCode = 0
  // The first keys wait for the size, since they may start a program that asks for it.
  let typing = isScreen ? shareWindowSize(target, signal) : Promise.resolve()
  let unconfirmed = 0
  let hasStopped = false
  const detach = (): void => {
    void typing.then(() => detached.abort())
    // A host that has frozen must not hold a terminal in which Ctrl-C does nothing.
    if (process.stdin.isTTY) setTimeout(() => detached.abort(), lastKeysMs).unref()
  }
  const stopReading = readKeyboard(terminal !== undefined, {
    detach,
    type(body, close) {
      unconfirmed++
      typing = typing
        .then(async () => {
          if (!hasStopped) await target.ask(close ? 'POST input&close' : 'POST input', { body, signal })
          unconfirmed--
        })
        .catch((error: unknown) => {
          if (signal.aborted) return
          // To go on would give the job a text with a hole in it.
          hasStopped = true
          exitCode = 1
          say(messageOf(error))
          // A person stays attached, or the rest of what they are typing would go to their own shell.
          if (process.stdin.isTTY) say('typing has stopped; detach with Ctrl-] and attach again')
          else detached.abort()
        })
      return typing
    },
  })
  const leave = (name: 'SIGTERM' | 'SIGHUP') => ((exitCode = 128 + constants.signals[name]), detached.abort())
  process.once('SIGTERM', leave).once('SIGHUP', leave)

  let isAlternate = false
  const show = ({ text }: LogPage) => {
    if (!isScreen) return print(text)
    const bytes = Buffer.from(text, 'base64').toString('latin1').replace(queries, '')
    isAlternate =
      ([...bytes.matchAll(/\x1b\[\?1049([hl])/g)].at(-1)?.[1] ?? (isAlternate ? 'h' : 'l')) === 'h'
    return print(Buffer.from(bytes, 'latin1'))
  }
  const read = (query: string) => target.ask<LogPage>(`GET log&${isScreen ? 'raw&' : ''}${query}`, detached)
  let page: LogPage | undefined
  try {
    page = await read(`tail=${isScreen ? replayBytes : replayLines}`)
    while ((await show(page)) && !isOver(page) && !signal.aborted)
      page = await read(`offset=${page.nextOffset}&wait=4000`)
  } catch (error) {
    if (!signal.aborted) throw error
  } finally {
    stopReading()
    if (isScreen) await print(`${isAlternate ? '\x1b[?1049l' : ''}${ordinaryModes}`)
  }
  if (page && isOver(page)) return exitCodeFor(page.job)
  if (process.stdin.isTTY) process.stderr.write(`\nxstate-jobs: detached; ${ref} goes on\n`)
  if (unconfirmed > 0 && !hasStopped) say('the host has not confirmed the last of what was typed')
  return exitCode
}
