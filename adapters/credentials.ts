type Environment = Readonly<Record<string, string | undefined>>

const credentialName = /KEY|SECRET|TOKEN|PASSWORD|PASSWD|CREDENTIAL/i

/** A shorter value, such as `1` or `true`, is a setting, and hiding it would garble the text. */
const shortestSecret = 5

const credentialShapes = [
  /\b(?:sk|pk|rk|ghp|gho|ghs|github_pat|xox[a-z])[-_][\w*-]{8,}|\beyJ[\w-]{8,}\.[\w.-]+|\bAKIA[A-Z\d]{16}/g,
  /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{8,}/gi,
  /(?<=:\/\/[^\s:/@]{0,200}:)[^\s/]+(?=@)/g,
  /(?<=(?:key|secret|token|password)\\?["']? ?[:=] ?\\?["']?)[^\s"'\\&,;]{8,}/gi,
]

/** The changes to the host's environment that remove what looks like a credential. */
export function withoutCredentials(passEnv: readonly string[] = []): Record<string, undefined> {
  const names = Object.keys(process.env)
  const withheld = names.filter((name) => credentialName.test(name) && !passEnv.includes(name))
  const isGitSetting = (name: string) => /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/.test(name)
  // Git refuses to run at all if one of these is missing from the set.
  if (withheld.some(isGitSetting)) withheld.push(...names.filter(isGitSetting))
  return Object.fromEntries(withheld.map((name) => [name, undefined]))
}

/** Hides the values of the environment's credentials, and whatever has the shape of one. */
export function redact(text: string, env: Environment = process.env): string {
  const secrets = Object.entries(env)
    .flatMap(([name, value = '']) =>
      credentialName.test(name) && value.length >= shortestSecret ? [value] : [],
    )
    .sort((a, b) => b.length - a.length)
  return [...secrets, ...credentialShapes].reduce<string>(
    (rest, secret) => rest.replaceAll(secret, '[redacted]'),
    text,
  )
}
