const encoder = new TextEncoder()
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

export function encode(text: string): Uint8Array {
  return encoder.encode(text)
}

/** Unless the bytes are the `last`, a character that is cut off at their end is left for the next read. */
export function decode(bytes: Uint8Array, last: boolean): string {
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: !last })
}

export function byteLength(text: string): number {
  return encode(text).length
}

/** The longest beginning of the text that fits. */
export function clipEnd(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(Math.max(0, maxBytes))).read)
}

/** The longest end of the text that fits. */
export function clipStart(text: string, maxBytes: number): string {
  const bytes = encode(text)
  let from = bytes.length - maxBytes
  if (from <= 0) return text
  while (from < bytes.length && isContinuation(bytes[from]!)) from++
  return decoder.decode(bytes.subarray(from))
}

/** Where the first character begins, in bytes that may begin inside one. */
export function startOfCharacter(bytes: Uint8Array): number {
  let start = 0
  while (start < Math.min(3, bytes.length) && isContinuation(bytes[start]!)) start++
  return start
}

function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80
}
