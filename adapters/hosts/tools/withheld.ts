// Which of the host's variables commands do not get. Only the names are ever told.
import { isCredentialName } from '../../credentials/names.js'
import { withoutCredentials } from '../../credentials/withhold.js'
import { bytesOf, oneLine } from '../../text/wording.js'

/** Those that nobody would take for a credential, such as `DATABASE_URL`, come first. */
export function withheldNames(passEnv: readonly string[] = [], env: object = {}): string[] {
  return Object.keys(withoutCredentials(passEnv))
    .filter((name) => !Object.hasOwn(env, name))
    .sort()
    .sort((a, b) => Number(isCredentialName(a)) - Number(isCredentialName(b)))
}

/** As many names as fit, and the number of the others. */
export function listOf(names: readonly string[], maxBytes: number): string {
  const shown: string[] = []
  for (const name of names.map((whole) => oneLine(whole, 80))) {
    if (bytesOf([...shown, name].join(', ')) > maxBytes) break
    shown.push(name)
  }
  return shown.join(', ') + (shown.length < names.length ? ` and ${names.length - shown.length} more` : '')
}

/** For the person. `setting` is how they pass a variable on. */
export function withheldWarning(names: readonly string[], setting: string): string {
  return `commands do not get these variables, which look like credentials: ${names.join(', ')}; ${setting} passes one on`
}
