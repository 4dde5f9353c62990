// A piece's text in its colours. A program cannot know the theme, so a colour that could not be read is changed until it can.
import Anser from 'anser'
import type { Piece } from '../../../control/wire.js'

type Rgb = number[]

/** In the order of their codes, whose three bits are red, green and blue. */
const names = ['black', 'red', 'green', 'yellow', 'blue', 'magenta', 'cyan', 'white']
/** The log's background in each theme, which theme.css calls `--raised`. */
const backgrounds = { light: [246, 247, 249], dark: [26, 29, 36] }
/** What the Web Content Accessibility Guidelines ask of text. */
const leastContrast = 4.5

export function spansOf({ text, colours = [] }: Piece): (Node | string)[] {
  if (colours.length === 0) return [text]
  const runs = colours.map(([at, codes], index) => `\x1b[${codes}m${text.slice(at, colours[index + 1]?.[0])}`)
  const coloured = text.slice(0, colours[0]![0]) + runs.join('')
  return Anser.ansiToJson(coloured, { use_classes: true, remove_empty: true }).map((part) => {
    if (!part.was_processed) return part.content
    const span = document.createElement('span')
    span.className = part.decorations.join(' ')
    Object.assign(
      span.style,
      styleOf(colourOf(part.fg, part.fg_truecolor), colourOf(part.bg, part.bg_truecolor)),
    )
    span.textContent = part.content
    return span
  })
}

/** A name for the sixteen colours that follow the theme, and an empty one for the default. */
function colourOf(name: string | null, rgb: string | null): Rgb | string {
  if (name === 'ansi-truecolor') return rgb!.split(',').map(Number)
  if (!name?.startsWith('ansi-palette-')) return name?.replace(/^ansi-(?:bright-(?!black))?/, '') ?? ''
  const index = Number(name.replace('ansi-palette-', '')) - 16
  if (index >= 216) return Array<number>(3).fill(8 + 10 * (index - 216))
  return [36, 6, 1].map((step) => Math.floor(index / step) % 6).map((level) => level && 55 + 40 * level)
}

function styleOf(ink: Rgb | string, fill: Rgb | string): { color: string; backgroundColor?: string } {
  if (typeof fill !== 'string') {
    const chosen = typeof ink === 'string' ? rgbOf(ink, fill) : ink
    return { color: legible(chosen, fill), backgroundColor: `rgb(${fill.join()})` }
  }
  // The named colours are tuned for text on the page, so only the page's colour can be read on them.
  if (fill) return { color: 'var(--page)', backgroundColor: `var(--ansi-${fill})` }
  if (typeof ink === 'string') return { color: ink && `var(--ansi-${ink})` }
  return { color: `light-dark(${legible(ink, backgrounds.light)}, ${legible(ink, backgrounds.dark)})` }
}

/** A background of the program's own is the same in both themes, so the text on it must be too. */
function rgbOf(name: string, fill: Rgb): Rgb {
  const code = names.indexOf(name)
  return [1, 2, 4].map((bit) => (code === -1 ? farthestLevel(fill) : code & bit && 205))
}

/** The colour, with as little black or white mixed in as it takes. */
function legible(ink: Rgb, fill: Rgb): string {
  const mix = (tenths: number) =>
    ink.map((level) => Math.round(level + ((farthestLevel(fill) - level) * tenths) / 10))
  let tenths = 0
  while (tenths < 10 && contrast(mix(tenths), fill) < leastContrast) tenths++
  return `rgb(${mix(tenths).join()})`
}

const farthestLevel = (fill: Rgb) => (contrast([0, 0, 0], fill) > contrast([255, 255, 255], fill) ? 0 : 255)

function contrast(one: Rgb, other: Rgb): number {
  const ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05)
  return Math.max(ratio, 1 / ratio)
}

function luminance(rgb: Rgb): number {
  const [red = 0, green = 0, blue = 0] = rgb.map((level) =>
    level <= 10 ? level / 255 / 12.92 : ((level / 255 + 0.055) / 1.055) ** 2.4,
  )
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue
}
