import { setMaxListeners } from 'node:events'
import { constants } from 'node:os'
import { messageOf } from '../../../text/wording.js'
import type { LogPage, ScreenUpdate } from '../../control/wire.js'
import { exitCodeFor } from './ending.js'
import type { Target } from './find.js'
import { readKeyboard } from './keyboard.js'
import { isOver } from './logs.js'
import { OwnTerminal } from './own-terminal.js'
import { print, say } from './print.js'
import { shareWindowSize } from './window-size.js'

const earlierLines = 20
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
  const sized = isScreen ? shareWindowSize(target, signal) : Promise.resolve()
  let typing = sized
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

  const screen = isScreen ? new OwnTerminal() : undefined
  const request = screen ? 'GET screen' : 'GET log'
  const read = (query: string) => target.ask<LogPage | ScreenUpdate>(request + query, detached)
  let page: LogPage | ScreenUpdate | undefined
  try {
    // The screen is drawn for the size that it has, so that has to be the window's first.
    await sized
    page = await read(screen ? '' : `&tail=${earlierLines}`)
    while ((await (screen?.show(page) ?? print(page.text))) && !isOver(page) && !signal.aborted)
      page = await read(`&offset=${page.nextOffset}&wait=4000`)
  } catch (error) {
    if (!signal.aborted) throw error
  } finally {
    stopReading()
    await screen?.restore()
  }
  if (page && isOver(page)) return exitCodeFor(page.job)
  if (process.stdin.isTTY) process.stderr.write(`\nxstate-jobs: detached; ${ref} goes on\n`)
  if (unconfirmed > 0 && !hasStopped) say('the host has not confirmed the last of what was typed')
  return exitCode
}
