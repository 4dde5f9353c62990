const edgeBytes = 1024

/** The two ends of a line that was too long to keep. */
export interface Edges {
  head: string
  tail: string
}

/** Takes bytes, however they are divided, and calls back with each line. It holds at most `mostBytes` of one. */
export function boundedLines(mostBytes: number, onLine: (line: string | Edges) => void) {
  let parts: Buffer[] = []
  let size = 0
  let head: string | undefined

  const add = (part: Buffer): void => {
    parts.push(part)
    if ((size += part.length) <= mostBytes) return
    const held = Buffer.concat(parts)
    head ??= held.toString('utf8', 0, edgeBytes)
    parts = [held.subarray(-edgeBytes)]
  }

  return (chunk: Buffer | string): void => {
    let rest = typeof chunk === 'string' ? Buffer.from(chunk) : chunk
    for (let end; (end = rest.indexOf('\n')) !== -1; rest = rest.subarray(end + 1)) {
      add(rest.subarray(0, end))
      const text = Buffer.concat(parts).toString()
      const line = head === undefined ? text : { head, tail: text }
      parts = []
      size = 0
      head = undefined
      onLine(line)
    }
    add(rest)
  }
}

const scalar = String.raw`(?:"(?:[^"\\]|\\.)*"|[\w.+-]+)`
const member = String.raw`\s*"\w+"\s*:\s*${scalar}\s*`
const idMember = String.raw`\s*"id"\s*:\s*(${scalar})\s*`
const leadingId = new RegExp(String.raw`^\s*\{(?:${member},)*${idMember},`)
const trailingId = new RegExp(String.raw`,${idMember}(?:,${member})*\}\s*$`)

/** The JSON of a request's id, which comes either before its `params` or after them. */
export function idIn({ head, tail }: Edges): string | undefined {
  return (leadingId.exec(head) ?? trailingId.exec(tail))?.[1]
}
