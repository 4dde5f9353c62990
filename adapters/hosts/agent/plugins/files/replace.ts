// A model sees and writes lines that end in \n. These put its text into a file without changing the file's conventions.
const byteOrderMark = /^\uFEFF/

/** The text as a model sees it. */
export const plain = (text: string): string => text.replace(byteOrderMark, '').replaceAll('\r\n', '\n')

/** The file with `old` replaced. It throws unless that is there once, or with `all` at least once. */
export function edited(file: string, old: string, replacement: string, all = false): string {
  const text = plain(file)
  let [from, to] = [plain(old), plain(replacement)]
  if (from === to) throw new Error('old_string and new_string are the same')
  // A list of lines does not show that the last one has no end.
  if (from.trim() && !text.includes(from) && `${text}\n`.endsWith(from))
    [from, to] = [from.slice(0, -1), to.replace(/\n$/, '')]
  const first = text.indexOf(from)
  if (first === -1) {
    throw new Error(
      'old_string is not in it. Copy the text exactly, with its tabs and spaces and without the line numbers',
    )
  }
  const second = text.indexOf(from, first + 1)
  if (second !== -1 && !all) {
    const [one, other] = [first, second].map((index) => text.slice(0, index).split('\n').length)
    throw new Error(
      `old_string is in it more than once, first on lines ${one} and ${other}. ` +
        'Include more of the text around it, or give replace_all',
    )
  }
  return joined(file, text.split(from), from, to)
}

/** The file with all its text replaced. Content that has carriage returns is meant as it is. */
export function rewritten(file: string, content: string): string {
  return !file || content.includes('\r\n') ? content : joined(file, ['', ''], plain(file), plain(content))
}

/** Puts `to` between the pieces, where `from` was. A line that stays keeps its end, and a new one takes its neighbour's. */
function joined(file: string, pieces: string[], from: string, to: string): string {
  const ends = file.match(/\r?\n/g) ?? []
  const oldLines = from.split('\n').slice(0, -1)
  const oldPlaces = new Map(oldLines.map((text, index) => [text, index]))
  const newLines = to.split('\n')
  const rest = newLines.pop()!
  let line = 0

  const kept = (piece: string): string => piece.replace(/\n/g, () => ends[line++]!)
  const inserted = (): string => {
    const lines = newLines.map((text, index) => {
      const place = oldLines[index] === text ? index : oldPlaces.get(text)
      const neighbour = Math.max(0, Math.min(index, oldLines.length - 1))
      return text + (ends[line + (place ?? neighbour)] ?? ends.at(-1) ?? '\n')
    })
    line += oldLines.length
    return lines.join('') + rest
  }
  const body = pieces.map((piece, index) => (index > 0 ? inserted() : '') + kept(piece))
  return (byteOrderMark.exec(file)?.[0] ?? '') + body.join('')
}
