import { checkList, invalid } from '../options/checks.js'
import { redact } from './withhold.js'

/** Refuses a list with an entry that could pass nothing. `option` is the list's name in the message. */
export function checkPassEnv(passEnv: unknown, option = 'passEnv'): void {
  checkList(option, passEnv)
  for (const entry of passEnv as string[]) {
    const [name = '', value] = entry.split('=')
    if (value !== undefined) {
      throw invalid(
        option,
        `a name, but ${name} comes with a value; set it in the environment, and give ${name}`,
      )
    }
    if (/[\s,$?[\]^|]/.test(name)) {
      throw invalid(option, `one name such as NPM_TOKEN or one pattern such as AWS_*, got "${redact(name)}"`)
    }
  }
}
