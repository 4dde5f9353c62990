import { screenOfLog } from '../../text/kept-screen.js'
import type { Entry } from './entry.js'
import { logPast } from './log-page.js'
import type { ScreenUpdate } from './wire.js'

const pageBytes = 96 * 1024
/** A viewer that is further behind than this is given the screen afresh. */
const farBehindBytes = 1024 * 1024

/** For the job of an entry that has a terminal. */
export async function screenUpdate(
  entry: Entry,
  offset: number | undefined,
  patience: AbortSignal,
): Promise<ScreenUpdate> {
  const log = await logPast(entry, offset, patience)
  const terminal = entry.read()?.get().terminal ?? entry.view.terminal!
  const update = (bytes: Uint8Array | string, nextOffset: number): ScreenUpdate => {
    const text = Buffer.from(bytes).toString('base64')
    return { text, nextOffset, size: log.size, terminal, job: entry.view }
  }
  if (offset !== undefined && log.size - offset <= farBehindBytes) {
    const bytes = log.bytes(offset, offset + pageBytes)
    if (bytes.length > 0 || offset >= log.size) return update(bytes, offset + bytes.length)
  }
  const screen = await screenOfLog(log).current(terminal)
  return { ...update(screen.redraw(), screen.offset), isRedraw: true }
}
