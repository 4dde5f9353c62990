import type { Secret } from './secrets.js'
import { hidden } from './shapes.js'

export interface Mask {
  write(this: void, bytes: Uint8Array): void
  /** Passes on what was held back. Should the rest of a secret still follow, that rest is masked. */
  flush(this: void): void
}

/** A terminal's query can end in a secret's first letter, and its program prints no more until it has the reply. */
// oxlint-disable-next-line no-control-regex -- the sequence begins with an escape
const endsInEscapeSequence = /\x1b\[[0-?]{0,16}[@-~]$/

/**
 * Passes a stream on with `[redacted]` in place of each secret, however the stream is cut into pieces. It holds back
 * only an ending that is the beginning of a secret, until the next piece shows whether the rest follows.
 */
export function maskStream(secrets: readonly Secret[], output: (bytes: Uint8Array) => void): Mask {
  if (secrets.length === 0) return { write: output, flush() {} }
  const patterns = secrets.map(patternOf)
  const longest = Math.max(...patterns.map(({ text }) => text.length))
  /** The end of the stream, with one character for each byte. The two offsets count from its start. */
  let recent = ''
  let passedTo = 0
  let maskedTo = 0

  const passUpTo = (limit: number): void => {
    let result = ''
    for (const { from, to } of matchesIn(recent, patterns)) {
      if (from > limit || to <= passedTo) continue
      // Secrets that overlap share one mark.
      if (from >= maskedTo) result += recent.slice(passedTo, from) + hidden
      passedTo = maskedTo = to
    }
    result += recent.slice(passedTo, limit)
    passedTo = Math.max(passedTo, limit)
    if (result) output(Buffer.from(result, 'latin1'))
  }

  return {
    write(bytes) {
      const forgotten = Math.max(0, recent.length - longest)
      recent = recent.slice(forgotten) + Buffer.from(bytes).toString('latin1')
      passedTo -= forgotten
      maskedTo -= forgotten
      if (endsInEscapeSequence.test(recent.slice(-32))) passUpTo(recent.length)
      else passUpTo(Math.min(...patterns.map((pattern) => undecidedFrom(recent, pattern))))
    },
    flush: () => passUpTo(recent.length),
  }
}

export function maskText(text: string, secrets: readonly Secret[]): string {
  const pieces: Uint8Array[] = []
  const mask = maskStream(secrets, (bytes) => pieces.push(bytes))
  mask.write(Buffer.from(text))
  mask.flush()
  return Buffer.concat(pieces).toString()
}

/** The bytes to look for, and the part of them to mask. */
interface Pattern {
  text: string
  from: number
  to: number
}

function patternOf({ before = '', value, after = '' }: Secret): Pattern {
  return {
    text: Buffer.from(before + value + after).toString('latin1'),
    from: Buffer.byteLength(before),
    to: Buffer.byteLength(before + value),
  }
}

function matchesIn(stream: string, patterns: Pattern[]): { from: number; to: number }[] {
  const matches = []
  for (const { text, from, to } of patterns) {
    for (let at = stream.indexOf(text); at >= 0; at = stream.indexOf(text, at + 1)) {
      matches.push({ from: at + from, to: at + to })
    }
  }
  return matches.sort((a, b) => a.from - b.from)
}

/** Where the secret would begin if the stream went on to complete the pattern, or else the stream's end. */
function undecidedFrom(stream: string, { text, from }: Pattern): number {
  for (let at = Math.max(0, stream.length - text.length + 1); at + from < stream.length; at++) {
    if (stream[at] === text[0] && text.startsWith(stream.slice(at))) return at + from
  }
  return stream.length
}
