// What a job's terminal shows, at the size that the job knows.
import { Terminal } from '@xterm/xterm'
import type { LogPage } from '../../../control/wire.js'
import { ask, poll } from '../ask.js'
import { find } from '../dom.js'
import { pathTo } from '../hosts.js'
import type { Log } from './log.js'
import { type } from './typing.js'

const frame = find('#screen')
const [smallestFontPx, largestFontPx] = [9, 14]
/** Of a fixed-width font's size, with a little to spare. */
const characterWidth = 0.605
const hyperlink = 8
const clipboard = 52

let screen: { log: Log; terminal: Terminal; stop?: () => void } | undefined

new ResizeObserver(fit).observe(frame)

export function showScreen(log: Log | undefined, takesInput: boolean): void {
  frame.hidden = !log
  frame.classList.toggle('takes-input', takesInput)
  if (screen && screen.log !== log) {
    screen.stop?.()
    screen.terminal.dispose()
    screen = undefined
  }
  if (!log) return
  screen ??= { log, terminal: openTerminal(log) }
  const { terminal } = screen
  const { columns, rows } = log.job.view.terminal!
  const isResized = terminal.cols !== columns || terminal.rows !== rows
  if (isResized) terminal.resize(columns, rows)
  fit()
  if (terminal.options.disableStdin === takesInput) terminal.options.disableStdin = !takesInput
  if (screen.stop && !isResized) return
  screen.stop?.()
  screen.stop = play(log, terminal)
}

function play(log: Log, terminal: Terminal): () => void {
  let query = `tail=${96 * 1024}`
  terminal.write('\x1bc')
  return poll(async (signal) => {
    const page = await ask<LogPage>(`${pathTo(log.job, 'log')}&raw&${query}`, { signal })
    terminal.write(Uint8Array.from(atob(page.text), (byte) => byte.charCodeAt(0)))
    query = `offset=${page.nextOffset}&wait=1000`
    return page.text ? 15 : 300
  })
}

function openTerminal({ job }: Log): Terminal {
  const { columns, rows } = job.view.terminal!
  const { fontFamily, color: foreground, backgroundColor: background } = getComputedStyle(frame)
  const looks = { fontFamily, theme: { foreground, background } }
  const terminal = new Terminal({ cols: columns, rows, scrollback: 0, logLevel: 'off', ...looks })
  for (const command of [hyperlink, clipboard]) terminal.parser.registerOscHandler(command, () => true)
  terminal.onData((data) => !isAnswer(data) && type(data))
  terminal.onWriteParsed(() => keepCursorInSight(terminal))
  terminal.attachCustomKeyEventHandler(({ ctrlKey, key }) => {
    if (ctrlKey && key === ']') find('#jobs').focus()
    return !(ctrlKey && (key === ']' || (key === 'c' && terminal.hasSelection())))
  })
  terminal.open(find('div', frame))
  return terminal
}

/**
 * The emulator gives its answers to a program's queries as if they were typed, and the host has answered those already.
 * Each is an escape sequence that no key, paste or click is behind.
 */
function isAnswer(data: string): boolean {
  const causes = [KeyboardEvent, ClipboardEvent, MouseEvent]
  return data.startsWith('\x1b') && !causes.some((cause) => window.event instanceof cause)
}

function fit(): void {
  if (!screen || frame.clientWidth === 0) return
  const { options, cols } = screen.terminal
  const fitting = Math.floor((2 * (frame.offsetWidth - 48)) / cols / characterWidth) / 2
  const fontSize = Math.max(smallestFontPx, Math.min(largestFontPx, fitting))
  if (options.fontSize !== fontSize) options.fontSize = fontSize
}

function keepCursorInSight({ buffer, rows, element }: Terminal): void {
  const bottom = ((buffer.active.cursorY + 2) * element!.offsetHeight) / rows + 10
  if (bottom > frame.scrollTop + frame.clientHeight || bottom < frame.scrollTop + 30) {
    frame.scrollTop = bottom - frame.clientHeight
  }
}
