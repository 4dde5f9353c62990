// The bin loads this to print its errors, so `passEnvField`, which loads zod, is in pass-env.ts.
import { isCredentialName } from './names.js'
import { carriesCredential, hidden, hideShapes } from './shapes.js'

type Environment = Readonly<Record<string, string | undefined>>

/** A shorter value, such as `1`, is a setting, and hiding it would garble the text. */
const shortestSecret = 5

const isSwitch = (value: string): boolean => /^(?:true|false)$/i.test(value)
const isGitSetting = (name: string): boolean => /^GIT_CONFIG_(?:COUNT|KEY_\d+|VALUE_\d+)$/.test(name)

/**
 * Without its proxy a command has no network. Without its package index it would quietly install from the public one,
 * and without the others it does not run where or as it should.
 */
const indispensable = /(?:^|_)(?:proxy|index_url|registry)$|^(?:PATH|HOME|PWD|TMPDIR)$/i

function isCredential(name: string, value: string): boolean {
  if (isCredentialName(name)) return !isSwitch(value)
  return !indispensable.test(name) && !isGitSetting(name) && carriesCredential(value)
}

/** The names of the variables that look like credentials, by their name or by their value. */
export function credentialsIn(env: Environment): string[] {
  return Object.entries(env).flatMap(([name, value]) =>
    value !== undefined && isCredential(name, value) ? [name] : [],
  )
}

/** Whether `passEnv` names the variable. In an entry, `*` stands for any run of characters. */
export function isPassed(name: string, passEnv: readonly string[]): boolean {
  const literal = (part: string) => part.replace(/\W/g, '\\$&')
  return passEnv.some((entry) => new RegExp(`^${entry.split(/\*+/).map(literal).join('.*')}$`).test(name))
}

/** The changes to the host's environment that remove what looks like a credential. */
export function withoutCredentials(passEnv: readonly string[] = []): Record<string, undefined> {
  const names = Object.keys(process.env)
  const withheld = credentialsIn(process.env).filter((name) => !isPassed(name, passEnv))
  // Git refuses to run at all if one of these is missing from the set.
  if (withheld.some(isGitSetting)) withheld.push(...names.filter(isGitSetting))
  return Object.fromEntries(withheld.map((name) => [name, undefined]))
}

/** The options of a shell job that gets the host's environment with these changes, and only the credentials named. */
export function commandEnvironment(
  passEnv: readonly string[],
  changes: Environment = {},
): { env: Environment } {
  return { env: { ...withoutCredentials(passEnv), ...changes } }
}

/** Hides the values of the environment's credentials, and whatever has the shape of one. It takes linear time. */
export function redact(text: string, env: Environment = process.env): string {
  const secrets = Object.entries(env)
    .flatMap(([name, value = '']) => {
      const appears = value.length >= shortestSecret && text.includes(value)
      return appears && isCredentialName(name) && !isSwitch(value) && !isGitSetting(name) ? [value] : []
    })
    .sort((a, b) => b.length - a.length)
  return hideShapes(secrets.reduce((rest, secret) => rest.replaceAll(secret, hidden), text))
}
