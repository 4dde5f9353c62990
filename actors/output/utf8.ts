export const lineFeed = 0x0a

const encoder = new TextEncoder()

/** Without a byte order mark, UTF-16 passes for UTF-8 that has a NUL beside each character. */
// oxlint-disable-next-line no-control-regex -- NUL is what gives it away
const utf16 = /(?:[^\0]\0){4}|[^\0]\0\n\0/

export function encode(text: string): Uint8Array {
  return encoder.encode(text)
}

/** Unless the bytes are the `last`, a character that is cut off at their end is left for the next read. */
export function decode(bytes: Uint8Array, last: boolean): string {
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes, { stream: !last })
}

/** A character that is cut off at the end is no fault, unless the bytes are the `last`. */
export function isUtf8(bytes: Uint8Array, last: boolean): boolean {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes, { stream: !last })
    return !(text.includes('\0') && utf16.test(text))
  } catch {
    return false
  }
}

export function byteLength(text: string): number {
  return encode(text).length
}

/** The longest beginning of the text that fits. */
export function clipEnd(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text
  return text.slice(0, encoder.encodeInto(text, new Uint8Array(Math.max(0, maxBytes))).read)
}

/** Where the first character begins, in bytes that may begin inside one. */
export function startOfCharacter(bytes: Uint8Array): number {
  let start = 0
  while (start < Math.min(3, bytes.length) && isContinuation(bytes[start]!)) start++
  return start
}

/** Where the character begins that is unfinished at `index`, or `index` if there is none. */
export function startOfUnfinished(bytes: Uint8Array, index: number): number {
  let start = index - 1
  while (start > index - 3 && isContinuation(bytes[start] ?? 0)) start--
  const first = bytes[start] ?? 0
  const length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc2 ? 2 : 1
  return start + length > index ? start : index
}

function isContinuation(byte: number): boolean {
  return (byte & 0xc0) === 0x80
}
