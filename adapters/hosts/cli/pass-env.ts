import { InvalidArgumentError, Option } from 'commander'
import { isPassed, redact } from '../../credentials/withhold.js'
import { messageOf } from '../../text/wording.js'
import { names } from './arguments.js'

export function passEnvOption(): Option {
  const help = 'pass on a credential: NAME, a pattern such as AWS_*, or NAME=value; repeatable'
  return new Option('--pass-env <name>', help).argParser(entries)
}

/** Names may be listed with commas. A value runs to the end of the argument, since it may hold commas of its own. */
function entries(text: string, earlier: string[] = []): string[] {
  const [list = '', value] = text.split(/=(.*)/s)
  const listed = names(list)
  if (value !== undefined) return [...earlier, ...listed.slice(0, -1), `${listed.at(-1) ?? ''}=${value}`]
  if (listed.length === 0) throw new InvalidArgumentError('Expected the name of a variable, but it is empty.')
  return [...earlier, ...listed]
}

/** Sorts `--pass-env` into the library's two options. A refusal here, unlike the parser's, never quotes a value. */
export async function environmentFrom(flag: string[] = [], refuse: (message: string) => never) {
  const passEnv: string[] = []
  const env: Record<string, string> = {}
  for (const entry of flag) {
    const [name = '', value] = entry.split(/=(.*)/s)
    if (value === undefined) passEnv.push(name)
    else if (/^[A-Za-z_]\w*$/.test(name)) env[name] = value
    else refuse(`--pass-env NAME=value needs the name of one variable, got "${name}"`)
  }
  const { passEnvField } = await import('../../credentials/pass-env.js')
  const { check } = await import('../../options/schema.js')
  try {
    check('--pass-env', passEnvField, passEnv)
  } catch (error) {
    refuse(messageOf(error))
  }

  for (const entry of passEnv) {
    if (Object.keys(process.env).some((name) => isPassed(name, [entry]))) continue
    warn(`${redact(entry)} passes nothing, because this process has no such variable`)
  }
  for (const [name, value] of Object.entries(env)) {
    if (/,[A-Z_][A-Z\d_]*=/.test(value))
      warn(`gives ${name} all that follows its =; repeat the flag for each variable`)
  }
  return { passEnv, env }
}

const warn = (message: string): void => console.warn(`xstate-jobs: --pass-env ${message}`)
