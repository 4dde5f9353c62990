// Text for messages, cut to a number of UTF-8 bytes.

export const bytesOf = (text: string): number => Buffer.byteLength(text)

/** The text, cut with an ellipsis if it is too long. */
export function clip(text: string, maxBytes: number): string {
  if (bytesOf(text) <= maxBytes) return text
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, maxBytes - bytesOf('…'))))
  return `${text.slice(0, read)}…`
}

export function oneLine(text: string, maxBytes: number): string {
  return clip(text.replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ').trim(), maxBytes)
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Such as `48 MiB` or `1.5 GiB`. */
export function memorySize(bytes: number): string {
  const mib = Math.ceil(bytes / 2 ** 20)
  return mib < 1024 ? `${mib} MiB` : `${(mib / 1024).toFixed(1)} GiB`
}

/** The last line that is not blank, given a way to look at the end of an output. */
export function lastLineOf(peek: (end: { tailLines: number; maxBytes: number }) => { text: string }): string {
  return peek({ tailLines: 10, maxBytes: 2048 }).text.trimEnd().split('\n').at(-1)!
}
