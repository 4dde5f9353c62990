// Which text in a command's output would give away a credential in its environment.
import { existsSync } from 'node:fs'
import { attempt } from '../flow/attempt.js'
import { isAddressName, isCredentialName, isGitSetting, isPlaceName, isSwitch } from './names.js'
import { credentialFields, unmistakableIn } from './shapes.js'

export type Environment = Readonly<Record<string, string | undefined>>

/** A value to mask. With `before` or `after`, it is masked only where it stands between them. */
export interface Secret {
  before?: string
  value: string
  after?: string
}

/** Masking `1`, `root` or `postgres` wherever it stands would garble the output, and the gaps would give it away. */
const ordinaryText = /^(?:.{0,5}|[A-Z]?[a-z]{1,8})$/

const login = /:\/\/([^\s:/]*):([^\s/]+)@/g
/** Package indexes take a token in place of the user's name. */
const tokenAsUser = /(?<=:\/\/)[\w%=+-]{20,}(?=(?::|:x-oauth-basic)?@)/g

/** The names of the variables that are a credential or have one within them, such as a proxy with a password. */
export function namesToMask(env: Environment): string[] {
  return Object.entries(env).flatMap(([name, value]) =>
    value && (isWhollySecret(name, value) || secretsWithin(name, value).length > 0) ? [name] : [],
  )
}

/** The secrets of the variables that have these names, in each form in which they are commonly printed. */
export function secretsOf(env: Environment, names: readonly string[]): Secret[] {
  return names.flatMap((name) => secretsOfVariable(name, env[name] ?? '')).flatMap(printedForms)
}

const isWhollySecret = (name: string, value: string): boolean =>
  isCredentialName(name) && !isSwitch(value) && !isGitSetting(name)

function secretsOfVariable(name: string, value: string): Secret[] {
  // The path of a key is not the key.
  if (value.startsWith('/') && existsSync(value)) return []
  const parts = secretsWithin(name, value)
  const isAddress = isAddressName(name) || value.includes('://')
  const isWhole = isWhollySecret(name, value) || (parts.length === 0 && !isAddress && !isGitSetting(name))
  return isWhole ? [{ before: `${name}=`, value: value.trim() }, ...parts] : parts
}

function secretsWithin(name: string, text: string): Secret[] {
  if (isPlaceName(name)) return []
  // A proxy may be given without its scheme.
  const address = isAddressName(name) && !text.includes('://') ? `://${text}` : text
  const passwords = [...address.matchAll(login)].flatMap(([, user, password = '']) =>
    [password, attempt(() => decodeURIComponent(password)) ?? password].map((value) => ({
      before: `${user}:`,
      value,
      after: '@',
    })),
  )
  const tokens = [...(address.match(tokenAsUser) ?? []), ...unmistakableIn(text)]
  return [
    ...passwords,
    ...credentialFields(text).map(({ field, value }) => ({ before: `${field}=`, value })),
    ...tokens.filter((value) => !ordinaryText.test(value)).map((value) => ({ value })),
  ]
}

function printedForms(secret: Secret): Secret[] {
  const { value } = secret
  if (ordinaryText.test(value)) return value ? [secret] : []
  // A terminal changes the ends of lines, and `set -x` escapes quotes.
  const lines = value.split('\n').map((line) => line.trim())
  const forms = new Set([value, ...lines].flatMap((form) => [form, form.replaceAll("'", String.raw`'\''`)]))
  return [...forms].filter((form) => !ordinaryText.test(form)).map((form) => ({ value: form }))
}
