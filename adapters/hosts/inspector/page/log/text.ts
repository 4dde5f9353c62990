/* oxlint-disable no-control-regex -- control characters are this file's subject */
// Output as lines of text. Colours are the only sequences that count, and a line shows its last frame.
import Anser from 'anser'

interface Written {
  bytes?: Uint8Array
  colours: string
  isOverdrawn?: boolean
}

const colour = /\x1b\[[\d;]*m/g
const reset = /^\x1b\[0*m$/
const newFrame = /\x1b\[(?:[01]?G|[12]K)/g
/** Every other sequence, even one that is cut off by the end of the text, and every other control character. */
const junk =
  /(\x1b\[[\d;]*m)|\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|$)|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\|$)|[ -/]*[0-~]?)|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]/g

const decode = (bytes?: Uint8Array) => new TextDecoder().decode(bytes, { stream: true })

export function coloursAfter(block: Written | undefined): string {
  if (!block?.bytes?.includes(0x1b)) return block?.colours ?? ''
  const all = (block.colours + decode(block.bytes)).match(colour) ?? []
  return all
    .slice(all.findLastIndex((each) => reset.test(each)) + 1)
    .slice(-16)
    .join('')
}

/** It has as many line feeds as the bytes. */
export function plainText(block: Written): string {
  return colouredText(block).replace(colour, '')
}

export function spansOf(block: Written): (Node | string)[] {
  const text = block.colours + colouredText(block)
  if (!text.includes('\x1b')) return [text]
  return Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map((part) => {
    if (!part.was_processed) return part.content
    const span = document.createElement('span')
    span.className = part.decorations.join(' ')
    span.style.color = cssColour(part.fg, part.fg_truecolor)
    span.style.backgroundColor = cssColour(part.bg, part.bg_truecolor)
    if (part.bg) span.classList.add('filled')
    span.textContent = part.content
    return span
  })
}

function colouredText({ bytes, isOverdrawn }: Written): string {
  const text = decode(bytes).replace(newFrame, '\r').replace(junk, '$1')
  if (isOverdrawn) return ''
  return /[\r\b]/.test(text) ? text.split('\n').map(lastFrame).join('\n') : text
}

function lastFrame(line: string): string {
  const frames = line.split('\r')
  const last = Math.max(
    0,
    frames.findLastIndex((frame) => frame.replace(colour, '').trim() !== ''),
  )
  const coloursIn = (some: string[]) => some.join('').match(colour)?.slice(-16).join('') ?? ''
  return coloursIn(frames.slice(0, last)) + afterBackspaces(frames[last]!) + coloursIn(frames.slice(last + 1))
}

function afterBackspaces(frame: string): string {
  if (!frame.includes('\b')) return frame
  const cells: string[] = []
  let column = 0
  for (const [cell] of frame.matchAll(/(?:\x1b\[[\d;]*m)*(?:[^\b]|$)|[\b]/gu)) {
    if (cell === '\b') column = Math.max(0, column - 1)
    else if (cell !== '') cells[column++] = cell
  }
  return cells.join('')
}

/** The sixteen named colours follow the theme. */
function cssColour(name: string | null, rgb: string | null): string {
  if (!name || name === 'ansi-truecolor') return name ? `rgb(${rgb})` : ''
  const index = Number(name.replace('ansi-palette-', '')) - 16
  if (Number.isNaN(index)) return `var(--${name.replace('bright-', name.endsWith('black') ? 'bright-' : '')})`
  const cube = [36, 6, 1].map((step) => Math.floor(index / step) % 6).map((level) => level && 55 + 40 * level)
  return `rgb(${(index < 216 ? cube : Array(3).fill(8 + 10 * (index - 216))).join()})`
}
