import { lstatSync, readFileSync, statSync } from 'node:fs'
import { messageOf } from '../../text/wording.js'

/**
 * A product's settings, or nothing if there is no such file or it is empty. A file that cannot be read or parsed is an
 * error, because to go on would be to run without the limits that it sets.
 */
export function readSettings<Settings>(
  path: string,
  parse: (text: string) => Settings,
): Settings | undefined {
  try {
    if (isMissing(path)) return undefined
    // Reading a pipe or a device might never end.
    if (!statSync(path).isFile()) throw new Error('it is not a file')
    const text = new TextDecoder().decode(readFileSync(path))
    return text.trim() === '' ? undefined : parse(text)
  } catch (error) {
    throw new Error(`could not read ${path}: ${messageOf(error)}`, { cause: error })
  }
}

function isMissing(path: string): boolean {
  try {
    lstatSync(path)
    return false
  } catch (error) {
    return ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')
  }
}
