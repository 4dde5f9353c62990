import type { HeldJob } from '../../../actors/index.js'
import { rendered } from '../../text/rendered.js'
import type { Entry } from './entry.js'
import { bytesBefore, sizeOf, type Bytes } from './remains.js'
import type { LogPage } from './wire.js'

interface Wanted extends Record<'offset' | 'tail' | 'before' | 'bytes', number | undefined> {
  raw: boolean
  /** Until it aborts, a live job is given time to write past `offset`. */
  signal: AbortSignal
}

type Part = Omit<LogPage, 'job' | 'size'>

/** Small enough for a socket's buffer, so that a viewer that has stopped reading holds nothing up. */
const pageBytes = 96 * 1024
const longestTailBytes = 16 * 1024 * 1024

export async function logPage(entry: Entry, wanted: Wanted): Promise<LogPage> {
  const { offset = 0, tail, raw, signal } = wanted
  const held = entry.read()
  while (held && tail === undefined && entry.isLive && !signal.aborted && sizeOf(held) <= offset)
    await held.changed(signal)
  const output = held ?? entry.remains!
  const part = raw ? rawPart(output, wanted) : held ? textPart(held, wanted) : textOfRemains(output, wanted)
  return { ...part, size: sizeOf(output), job: entry.view }
}

function rawPart(output: Bytes, { offset = 0, tail, before = Infinity, bytes: most }: Wanted): Part {
  const maxBytes = Math.min(most || pageBytes, pageBytes)
  const { bytes, offset: from } =
    tail === undefined
      ? output.peekBytes({ offset, maxBytes })
      : bytesBefore(output, Math.min(before, sizeOf(output)), Math.min(tail, maxBytes))
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64')
  return { text, offset: from, nextOffset: from + bytes.length }
}

function textPart(held: HeldJob, { offset = 0, tail }: Wanted): Part {
  if (tail === 0) return { text: '', offset: sizeOf(held), nextOffset: sizeOf(held) }
  const part = held.peek(
    tail ? { tailLines: tail, maxBytes: longestTailBytes } : { offset, maxBytes: pageBytes },
  )
  return { text: part.text, offset: part.omitted?.to ?? offset, nextOffset: part.nextOffset }
}

function textOfRemains(remains: Bytes, { offset = 0, tail = Infinity }: Wanted): Part {
  const { bytes, offset: from } = remains.peekBytes({ offset })
  const lines = rendered(bytes).split(/(?<=\n)/)
  const note = from > offset && tail > lines.length ? '[… earlier output is no longer kept …]\n' : ''
  const text = note + lines.slice(Math.max(0, lines.length - tail)).join('')
  return { text, offset: from, nextOffset: from + bytes.length }
}
