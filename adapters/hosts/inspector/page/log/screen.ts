// What a job's terminal shows, at the size that the job knows.
import { Terminal, type ITheme } from '@xterm/xterm'
import { find } from '../dom.js'
import type { Log } from './log.js'
import { type } from './typing.js'

const frame = find('#screen')
const dark = matchMedia('(prefers-color-scheme: dark)')
const [smallestFontPx, largestFontPx] = [9, 13]
/** Of a fixed-width font's size, with a little to spare. */
const characterWidth = 0.605
const hyperlink = 8
const clipboard = 52

let screen: { log: Log; terminal: Terminal; writtenTo: number; from: number } | undefined

new ResizeObserver(fit).observe(frame)
dark.addEventListener('change', () => screen && (screen.terminal.options.theme = themeNow()))

export function showScreen(log: Log | undefined, takesInput: boolean): void {
  frame.hidden = !log
  frame.classList.toggle('takes-input', takesInput)
  if (screen && screen.log !== log) {
    screen.terminal.dispose()
    screen = undefined
  }
  if (!log) return
  screen ??= { log, terminal: openTerminal(log), writtenTo: log.from, from: log.from }
  fit()
  const { terminal } = screen
  if (terminal.options.disableStdin === takesInput) terminal.options.disableStdin = !takesInput
  // With more of its past, or after a leap, it is played again from the beginning.
  if (log.from < screen.from || log.from > screen.writtenTo) {
    terminal.write('\x1bc')
    screen.writtenTo = screen.from = log.from
  }
  for (const { from, to, bytes } of log.blocks) {
    if (bytes && to > screen.writtenTo) terminal.write(bytes.subarray(Math.max(0, screen.writtenTo - from)))
  }
  screen.writtenTo = log.to
}

function openTerminal({ job }: Log): Terminal {
  const { columns, rows } = job.view.terminal!
  const fontFamily = getComputedStyle(frame).fontFamily
  const settings = { fontFamily, theme: themeNow(), scrollback: 0, minimumContrastRatio: 4.5 }
  const terminal = new Terminal({ cols: columns, rows, logLevel: 'off', ...settings })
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

function themeNow(): ITheme {
  const probe = document.body.appendChild(document.createElement('span'))
  const colourOf = (name: string) => ((probe.style.color = `var(--${name})`), getComputedStyle(probe).color)
  const named = ['black', 'red', 'green', 'yellow', 'blue', 'magenta', 'cyan', 'white'].flatMap((name) => [
    [name, colourOf(`ansi-${name}`)],
    [
      `bright${name[0]!.toUpperCase()}${name.slice(1)}`,
      colourOf(`ansi-${name === 'black' ? 'bright-black' : name}`),
    ],
  ])
  const [background, foreground, selectionBackground] = ['raised', 'ink', 'strong-line'].map(colourOf)
  probe.remove()
  return {
    ...Object.fromEntries(named),
    background,
    foreground,
    selectionBackground,
    cursor: foreground,
  } as ITheme
}
