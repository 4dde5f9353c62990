/**
 * Takes bytes, however they are divided, and calls back with each finished line. One over `longest` loses its start.
 * Not readline, which has no bound and also breaks at U+2028, a character that JSON leaves unescaped.
 */
export function splitLines(onLine: (line: string) => void, longest = Infinity): (bytes: Uint8Array) => void {
  const decoder = new TextDecoder()
  let pending = ''
  return (bytes) => {
    const lines = decoder.decode(bytes, { stream: true }).split('\n')
    if (pending.length < longest) lines[0] = pending + lines[0]
    pending = lines.pop()!
    for (const line of lines) onLine(line)
  }
}
