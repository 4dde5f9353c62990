import type { HeldJob } from '../../../actors/index.js'
import type { Entry } from './entry.js'
import type { LogPage } from './wire.js'

interface Wanted {
  offset: number | undefined
  tail: number | undefined
  raw: boolean
  /** Until it aborts, a live job is given time to write past `offset`. */
  signal: AbortSignal
}

/** Small enough for a socket's buffer, so that a viewer that has stopped reading holds nothing up. */
const pageBytes = 96 * 1024
const longestTailBytes = 16 * 1024 * 1024

export async function logPage(entry: Entry, wanted: Wanted): Promise<LogPage> {
  const { offset = 0, tail, signal } = wanted
  const held = entry.read()
  while (held && tail === undefined && entry.isLive && !signal.aborted && sizeOf(held) <= offset)
    await held.changed(signal)
  return { ...(held ? partOf(held, wanted) : remainsOf(entry, wanted)), job: entry.view }
}

const sizeOf = (held: HeldJob) => held.peek({ offset: Number.MAX_SAFE_INTEGER }).size

function partOf(held: HeldJob, { offset = 0, tail, raw }: Wanted): Omit<LogPage, 'job'> {
  const size = sizeOf(held)
  if (raw) {
    const from = tail === undefined ? offset : Math.max(0, size - tail)
    const part = held.peekBytes({ offset: from, maxBytes: pageBytes })
    return {
      text: base64(part.bytes),
      offset: part.offset,
      nextOffset: part.offset + part.bytes.length,
      size,
    }
  }
  if (tail === 0) return { text: '', offset: size, nextOffset: size, size }
  const part = held.peek(
    tail ? { tailLines: tail, maxBytes: longestTailBytes } : { offset, maxBytes: pageBytes },
  )
  return { text: part.text, offset: part.omitted?.to ?? offset, nextOffset: part.nextOffset, size }
}

/** Of a job whose record has gone, there is only the end of its output, as text. */
function remainsOf({ lastOutput }: Entry, { offset = 0, tail, raw }: Wanted): Omit<LogPage, 'job'> {
  const { text, size, partial } = lastOutput!
  const lines = text.split(/(?<=\n)/)
  const isCut = partial && (raw || tail === undefined || tail > lines.length)
  const wanted = raw || tail === undefined ? lines : lines.slice(Math.max(0, lines.length - tail))
  const rest =
    offset >= size ? '' : [...(isCut ? ['[… earlier output is no longer kept …]\n'] : []), ...wanted].join('')
  return { text: raw ? base64(Buffer.from(rest)) : rest, offset, nextOffset: size, size }
}

function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64')
}
