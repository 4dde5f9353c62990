/* oxlint-disable no-control-regex -- control characters are this file's subject */
import { cleanLines } from './whole-lines.js'

const colour = /\x1b\[[\d;:]*m/g
/** What programs send along with a colour, and a line's own carriage return. */
const harmless = /\x1b\[0?K|\x1b\(B|\r$/g
const control = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/
const reset = '\x1b[0m'
const mostCarried = 8

/**
 * Makes one job's lines, with their colours. Each line ends in the ordinary colours and the next takes up the job's
 * again, so none leaks into an id or another job's line. A line that moves the cursor is given clean.
 */
export function colouredLines(): (bytes: Uint8Array) => string[] {
  let carried: string[] = []
  return (bytes) => {
    if (carried.length === 0 && !bytes.includes(0x1b)) return cleanLines(bytes)
    return Buffer.from(bytes)
      .toString()
      .replace(/\n$/, '')
      .split('\n')
      .flatMap((raw) => {
        const line = carried.join('') + raw.replace(harmless, '')
        const codes = line.match(colour) ?? ([] as string[])
        carried = codes.slice(codes.findLastIndex((code) => /\[0*m/.test(code)) + 1).slice(-mostCarried)
        if (control.test(line.replace(colour, ''))) return cleanLines(Buffer.from(`${raw}\n`))
        return carried.length > 0 ? line + reset : line
      })
  }
}

/** Jobs are told to print no colours. These are the person's own settings, which take that back. */
export function colourSettings(): Record<string, string | undefined> {
  const names = ['NO_COLOR', 'CLICOLOR', 'FORCE_COLOR', 'CLICOLOR_FORCE']
  return Object.fromEntries(names.map((name) => [name, process.env[name]]))
}
