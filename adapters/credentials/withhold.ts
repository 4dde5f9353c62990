// The bin loads this to print its errors, so `passEnvField`, which loads zod, is in pass-env.ts.
import { isAddressName, isCredentialName, isGitSetting, isPlaceName, isSwitch } from './names.js'
import { namesToMask, secretsOf, type Environment, type Secret } from './secrets.js'
import { carriesCredential, hidden, hideShapes } from './shapes.js'

/** A shorter value, such as `1`, is a setting, and hiding it would garble the text. */
const shortestSecret = 5

function isCredential(name: string, value: string): boolean {
  if (isCredentialName(name)) return !isSwitch(value)
  // Without its proxy a command has no network. Without its package index it would quietly install from the public one,
  // and without its places it does not run where or as it should.
  const isIndispensable = isAddressName(name) || isPlaceName(name)
  return !isIndispensable && !isGitSetting(name) && carriesCredential(value)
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

/**
 * The options of a shell job that gets the host's environment with these changes, and only the credentials named. Those
 * that it does get are masked in its output.
 */
export function commandEnvironment(
  passEnv: readonly string[],
  changes: Environment = {},
): { env: Environment; maskEnv: string[] } {
  const env = { ...withoutCredentials(passEnv), ...changes }
  return { env, maskEnv: namesToMask({ ...process.env, ...env }) }
}

/** What to mask in the output of a command that has this whole environment, and this `maskEnv`. */
export function secretsNamed(env: Environment, maskEnv: readonly string[] = []): Secret[] {
  if (maskEnv.length === 0) return []
  return secretsOf(
    env,
    Object.keys(env).filter((name) => isPassed(name, maskEnv)),
  )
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
