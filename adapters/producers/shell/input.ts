// What a command's input takes, whether this host runs the command or a keeper does.
import { hasMode, longestLineBytes } from '../../process/terminal.js'

export const mostUnreadInputBytes = 4 * 1024 * 1024

export interface InputState {
  isClosed: boolean
  /** How much has been typed on a terminal since the last line ended. */
  lineBytes: number
}

export interface Typed {
  text: string
  close: boolean
}

export const freshInput: InputState = { isClosed: false, lineBytes: 0 }

/** The keys that end a line, or throw it away. */
// oxlint-disable-next-line no-control-regex -- these are keys
const lineEnds = /[\r\n\x03\x04\x15]/

/** Throws if the text could not be delivered whole. A terminal that has yet to be opened has no path. */
export function admitInput(
  state: InputState,
  { text, close }: Typed,
  unreadBytes: number,
  terminal: { path: string | undefined } | undefined,
): Typed & { state: InputState } {
  if (state.isClosed) throw new Error('its stdin is closed')
  if (unreadBytes + Buffer.byteLength(text) > mostUnreadInputBytes) {
    throw new Error('more than 4 MiB of input would be waiting unread; send less, or wait for it to be read')
  }
  if (!terminal) return { text, close, state: { ...state, isClosed: close } }

  const lengths = text.split(lineEnds).map((line) => Buffer.byteLength(line))
  lengths[0]! += state.lineBytes
  const long = lengths.findLastIndex((length) => length > longestLineBytes)
  // A line editor takes any length. Whether one will be reading a later line, nobody can know.
  if (long > 0 || (long === 0 && (!terminal.path || hasMode(terminal.path, 'icanon')))) {
    const remedy = long > 0 ? 'send that line in a call of its own' : 'use shorter lines'
    throw new Error(
      `its terminal would cut a line of ${lengths[long]} bytes to ${longestLineBytes}, so nothing was sent; ` +
        `${remedy}, or a file, or stdin in place of tty`,
    )
  }
  const lineBytes = lengths.at(-1)!
  if (!close) return { text, close, state: { ...state, lineBytes } }
  // A terminal's input is never closed. Ctrl-D is its end, once a first one has sent off an unfinished line.
  return { text: text + '\u0004'.repeat(lineBytes > 0 ? 2 : 1), close: false, state: freshInput }
}
