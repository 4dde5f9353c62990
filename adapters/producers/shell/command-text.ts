import { redact } from '../../credentials/withhold.js'
import { commandLine } from '../../text/command-line.js'
import type { Runnable, ShellSettings } from './options.js'

const longestLabel = 1000
/** Longer than any credential that is known only by its shape. */
const longestShape = 8192

/** An escaped character, a comment or a quoted string. */
const literal = /\\[^\r]|(?<!\S)#[^\r]*|'[^']*'|"[^"\\]*(?:\\[^][^"\\]*)*"/g

/** Drops what an editor on Windows adds: a byte order mark, and a CR at the end of every line. */
export function cleanCommand(command: string): string {
  const text = command.replace(/^\uFEFF/, '')
  if (!text.includes('\r') || /(?<!\r)\n/.test(text)) return text
  // In `printf 'GET /<CR><LF>' | nc …` the only line ends are data.
  const endsLines = /\r(?:\n|$)/.test(text.replace(literal, ''))
  return endsLines ? text.replace(/\r(?=\n|$)/g, '') : text
}

/** A label is stored and served, so it holds no credential. */
export function labelOf({ command, file, args = [], label, env = {} }: ShellSettings & Runnable): string {
  const hide = (text: string) => redact(redact(text, env))
  // The registry refuses what is not a string.
  if (label !== undefined && label !== null) return typeof label === 'string' ? hide(label) : label
  // Quoting could divide a credential, so each word is searched first.
  const text = file === undefined ? cleanCommand(command!) : commandLine([file, ...args].map(hide))
  if (text.length <= longestShape) return shorten(hide(text), false)
  const values = [...Object.values(env), ...Object.values(process.env)]
  const reach = longestShape + values.reduce((most, value = '') => Math.max(most, value.length), 0)
  if (text.length <= 2 * reach) return shorten(hide(text), false)
  // Only the head of a huge command is searched. A credential that one cut divides is whole before a later cut.
  return shorten(commonHead(hide(text.slice(0, reach)), hide(text.slice(0, 2 * reach))), true)
}

function commonHead(first: string, second: string): string {
  let length = 0
  while (length < first.length && first[length] === second[length]) length++
  return first.slice(0, length)
}

function shorten(text: string, isCut: boolean): string {
  if (text.length <= longestLabel && !isCut) return text
  // A slice would keep the whole command alive for as long as the record.
  return `${Array.from(text.slice(0, longestLabel)).slice(0, -1).join('')}…`
}

export function leftoversLabel(label: string): string {
  return `left running by: ${label}`
}
