import type { Environment } from '../../credentials/secrets.js'
import { credentialsIn, isPassed, withoutCredentials } from '../../credentials/withhold.js'

export type { Environment }

/** What the AWS SDKs sign in with, for a product that reaches its model through Bedrock. */
export const awsVariables = [
  'AWS_ACCESS_KEY_ID',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'AWS_BEARER_TOKEN_BEDROCK',
  'AWS_CONTAINER_*',
  'AWS_*_FILE',
]

export const googleVariables = ['GOOGLE_APPLICATION_CREDENTIALS', 'CLOUDSDK_AUTH_*']

/**
 * The host's environment with `changes`, less each credential that is neither in `own` nor in `passEnv`. `keys` are
 * those that the program has only because they are its own.
 */
export function environmentFor(
  own: readonly string[],
  passEnv: readonly string[],
  changes: Environment,
): { env: Environment; keys: string[]; withheld: string[] } {
  const removals = withoutCredentials([...own, ...passEnv])
  const env = { ...process.env, ...removals, ...changes }
  return {
    env,
    keys: credentialsIn(env).filter((name) => isPassed(name, own) && !isPassed(name, passEnv)),
    withheld: Object.keys(removals).filter((name) => !(name in changes)),
  }
}
