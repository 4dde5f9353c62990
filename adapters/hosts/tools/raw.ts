const named: Record<number, string> = { 9: '\\t', 10: '\n', 13: '\\r', 92: '\\\\' }

/** Printable ASCII and line feeds as they are, and every other byte escaped, for as many bytes as fit. */
export function escapeBytes(bytes: Uint8Array, maxBytes: number): { text: string; count: number } {
  let text = ''
  let count = 0
  for (const byte of bytes) {
    const isPlain = byte >= 0x20 && byte < 0x7f
    const piece =
      named[byte] ?? (isPlain ? String.fromCharCode(byte) : `\\x${byte.toString(16).padStart(2, '0')}`)
    if (text.length + piece.length > maxBytes) break
    text += piece
    count++
  }
  return { text, count }
}
