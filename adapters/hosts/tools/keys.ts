// What a model means to type, as a keyboard would send it.
import { JobError } from '../../../actors/index.js'
import { oneLine } from '../../text/wording.js'

export const [ctrlC, ctrlD] = ['\u0003', '\u0004']

const named = new Map(
  Object.entries({
    enter: '\r',
    return: '\r',
    tab: '\t',
    space: ' ',
    backspace: '\x7f',
    escape: '\x1b',
    esc: '\x1b',
    up: '\x1b[A',
    down: '\x1b[B',
    right: '\x1b[C',
    left: '\x1b[D',
    home: '\x1b[H',
    end: '\x1b[F',
    delete: '\x1b[3~',
    pageup: '\x1b[5~',
    pagedown: '\x1b[6~',
    shifttab: '\x1b[Z',
  }),
)

/** A key by any of its usual names, such as `ctrl-d`, `Ctrl+D`, `C-d`, `^D` and `ArrowUp`, or one character. */
export function keyFor(name: string): string {
  if (Array.from(name).length === 1) return name
  const letter = /^(?:(?:ctrl|control)[-+_ ]?|c-|\^)([a-z[\\\]])$/i.exec(name.trim())?.[1]
  if (letter) return String.fromCharCode(letter.toUpperCase().charCodeAt(0) - 0x40)
  const key = named.get(name.toLowerCase().replace(/arrow|[-+_ <>]/g, ''))
  if (key) return key
  const known = `${[...named.keys()].join(', ')}, ctrl-a to ctrl-z, or one character`
  throw new JobError(
    'invalid-argument',
    `unknown key ${oneLine(name, 40)}, so nothing was sent; the keys are ${known}`,
  )
}

/** A model that wants one control key may escape it twice, or write it as a terminal shows it, or add a newline. */
export function textAsMeant(text: string): string {
  const [, hex, rest = ''] = /^\\(?:u00|x)(03|04|1b)(\[[A-D])?\n?$/i.exec(text) ?? []
  if (hex) return String.fromCharCode(parseInt(hex, 16)) + rest
  if (/^\^[CD]$/.test(text)) return keyFor(text)
  return text === `${ctrlC}\n` ? ctrlC : text
}

/**
 * Enter sends a carriage return, and some menus know no other. Several lines keep their line feeds, since a program
 * that an earlier line starts would not take a carriage return that was typed ahead for the end of a line.
 */
export function withEnter(text: string): string {
  return /^[^\n]*\n$/.test(text) ? text.replace(/\r?\n$/, '\r') : text.replaceAll('\r\n', '\n')
}

/** With any other control character, such as an escape, the text is a series of keys. */
export function isSeveralLines(text: string): boolean {
  return /\n./s.test(text) && !/[^\P{Cc}\t\r\n]/u.test(text)
}

/** As a terminal sends a paste to a program that has asked for brackets. A final newline is Enter, after the paste. */
export function asPaste(text: string): string[] {
  const lines = text.replace(/\r?\n/g, '\r')
  const paste = `\x1b[200~${lines.replace(/\r$/, '')}\x1b[201~`
  return lines.endsWith('\r') ? [paste, '\r'] : [paste]
}

// oxlint-disable-next-line no-control-regex -- an arrow begins with an escape
const arrows = /\x1b\[([A-DHF])/g

export const hasArrows = (text: string): boolean => text.search(arrows) >= 0

/** For a program that has asked its terminal for the other form, as `less` does. */
export const withApplicationArrows = (text: string): string => text.replace(arrows, '\x1bO$1')
