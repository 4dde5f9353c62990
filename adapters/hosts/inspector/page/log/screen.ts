// Shows a job's terminal, at the size that the job knows.
import type { Terminal } from '@xterm/xterm'
import { poll } from '../ask.js'
import { find } from '../dom.js'
import type { Job } from '../hosts.js'
import { screenOf, type JobScreen } from './job-screen.js'
import { type } from './typing.js'

const frame = find('#screen')
const [smallestFontPx, largestFontPx] = [9, 14]
/** Of a fixed-width font's size, with a little to spare. */
const characterWidth = 0.605
const paceMs = 15
const idleMs = 300
/** There, a paste is Cmd-V, and Ctrl-V is left to the program. */
const isMac = navigator.userAgent.includes('Mac')

let shown: JobScreen | undefined
let stopFollowing: (() => void) | undefined
/** Where the page last scrolled the frame to. If it is anywhere else, the person has scrolled it. */
let placedAt = 0

new ResizeObserver(fit).observe(frame)
// The emulator would turn the wheel into arrow keys. It gets the wheel only for a program that has asked for the mouse.
frame.addEventListener('wheel', (event) => wantsWheel() || event.stopPropagation(), {
  capture: true,
  passive: true,
})

export function showScreen(job: Job | undefined, takesInput: boolean): void {
  const screen = job && screenOf(job)
  frame.hidden = !screen
  frame.classList.toggle('takes-input', takesInput)
  frame.classList.toggle('is-lost', screen?.isDrawn === false && isCutOff(screen))
  if (screen === shown) return
  stopFollowing?.()
  shown = screen
  if (!screen) return
  const { element } = screen.terminal
  frame.replaceChildren(element?.parentElement ?? document.createElement('div'))
  if (!element) open(screen)
  frame.scrollTop = placedAt = 0
  fit()
  keepCursorInSight(screen)
  stopFollowing = poll(async (signal) => {
    if (screen.isFinal || isCutOff(screen)) return idleMs
    await screen.advance(signal)
    return paceMs
  })
}

const isCutOff = ({ job }: JobScreen): boolean => job.host.presence === 'gone' || job.isDropped === true

function open(screen: JobScreen): void {
  const { terminal } = screen
  const { fontFamily, color: foreground, backgroundColor: background } = getComputedStyle(frame)
  terminal.options = { fontFamily, theme: { foreground, background } }
  terminal.onData((data) => screen === shown && !isAnswer(data) && type(data))
  terminal.onKey(() => returnToCursor(terminal))
  terminal.onResize(fit)
  terminal.onWriteParsed(() => keepCursorInSight(screen))
  terminal.attachCustomKeyEventHandler((event) => isForJob(event, terminal))
  terminal.open(find('div', frame))
}

function isForJob({ ctrlKey, altKey, key }: KeyboardEvent, terminal: Terminal): boolean {
  if (!ctrlKey || altKey) return true
  if (key === ']') find('#jobs').focus()
  const isCopy = key === 'c' && terminal.hasSelection()
  const isPaste = key.toLowerCase() === 'v' && !isMac
  return key !== ']' && !isCopy && !isPaste
}

function wantsWheel(): boolean {
  const mode = shown?.terminal.modes.mouseTrackingMode
  return frame.matches('.takes-input:focus-within') && mode !== 'none' && mode !== 'x10'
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
  if (!shown || frame.clientWidth === 0) return
  const { options, cols } = shown.terminal
  const fitting = Math.floor((2 * (frame.offsetWidth - 48)) / cols / characterWidth) / 2
  const fontSize = Math.max(smallestFontPx, Math.min(largestFontPx, fitting))
  if (options.fontSize !== fontSize) options.fontSize = fontSize
}

/** A key has the frame follow the cursor again, and show as much of the start of its line as fits. */
function returnToCursor({ buffer, cols, element }: Terminal): void {
  placedAt = frame.scrollTop
  frame.scrollLeft = ((buffer.active.cursorX + 10) * element!.offsetWidth) / cols - frame.clientWidth
}

/** Once the person has scrolled, the frame stays where they put it until they type. */
function keepCursorInSight(screen: JobScreen): void {
  const { scrollTop, scrollHeight, clientHeight } = frame
  // A frame that grows takes its own scrolling back, which is not the person's doing.
  const isUntouched = Math.abs(scrollTop - Math.min(placedAt, scrollHeight - clientHeight)) <= 1
  if (screen !== shown || !screen.showsCursor || !isUntouched) return
  const { buffer, rows, element } = screen.terminal
  const bottom = ((buffer.active.cursorY + 2) * element!.offsetHeight) / rows + 10
  if (bottom > scrollTop + clientHeight || bottom < scrollTop + 30) frame.scrollTop = bottom - clientHeight
  placedAt = frame.scrollTop
}
