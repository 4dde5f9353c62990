import { resolve } from 'node:path'
import { attempt } from '../../flow/attempt.js'
import { choicesIn, projectConfiguration, tableAt, userConfiguration } from './codex-config.js'
import { awsVariables, type Environment } from './environment.js'
import type { Program } from './program.js'

interface Server {
  name: string
  transport?: { type?: string }
}

const overriding = (...settings: string[]): string[] => settings.map((setting) => `--config=${setting}`)

/** Each of these brings MCP servers of its own. */
const withoutExtensions = overriding(
  'features.plugins=false',
  'features.apps=false',
  'features.skill_mcp_dependency_install=false',
)

/** With those that the model provider in use names. A project has no say: it could name any credential. */
export async function codexVariables(env: Environment, args: readonly string[]): Promise<string[]> {
  const choices = choicesIn(args)
  const config = await userConfiguration(env, choices)
  // Older versions of Codex keep their profiles in the main file.
  const profile = tableAt(config, 'profiles', choices.profile ?? config.profile)
  const inUse = choices.usesLocalModel ? undefined : (profile.model_provider ?? config.model_provider)
  const provider = tableAt(config, 'model_providers', inUse)
  const named = [provider.env_key, ...Object.values(tableAt(provider, 'env_http_headers'))]
  const usesBedrock = typeof inUse === 'string' && inUse.startsWith('amazon-bedrock')
  return [
    'OPENAI_*',
    'CODEX_*',
    ...named.filter((name) => typeof name === 'string'),
    ...(usesBedrock ? awsVariables : []),
  ]
}

/** Setting them empty adds to the user's policy, where a list of exclusions would replace the user's list. */
export const hidingFromCommands = (keys: readonly string[]): string[] =>
  overriding(...keys.map((name) => `shell_environment_policy.set.${name}=""`))

/**
 * Closes the ways out of the sandbox that a configuration can open: a reviewer that approves an escalation, a rule
 * that allows a command, and the MCP servers but `kept`.
 */
export async function confining(program: Program, kept: readonly string[]): Promise<string[]> {
  // A disabled server must still have a transport, also when the host's arguments leave out the file that has it.
  const disabled = (await serversOf(program))
    .filter(({ name }) => !kept.includes(name))
    .map(({ name, transport }) => {
      const nowhere = transport?.type === 'stdio' ? 'command="false"' : 'url="http://disabled.invalid"'
      return `${JSON.stringify(name)}={enabled=false,${nowhere}}`
    })
  return [
    '--ignore-rules',
    ...overriding('approval_policy="never"', 'approvals_reviewer="user"'),
    ...withoutExtensions,
    ...(disabled.length > 0 ? overriding(`mcp_servers={${disabled.join(',')}}`) : []),
  ]
}

/** Codex has no switch for all servers, and merges an empty table into the configured one. So it is asked for names. */
async function serversOf({ cwd, env, args, query }: Program): Promise<Server[]> {
  const choices = choicesIn(args)
  const folder = resolve(cwd, choices.cd)
  // These are the files that the listing below reads.
  const user = await userConfiguration(env, { ...choices, overrides: [], ignoresUserConfig: false })
  const project = await projectConfiguration(folder)
  if (!user.mcp_servers && !project.mcp_servers) return []
  const chosen = choices.profile ? [`--profile=${choices.profile}`] : []
  const { output, exit } = await query([...chosen, 'mcp', 'list', '--json', ...withoutExtensions], folder)
  const servers = attempt((): unknown => JSON.parse(/^\[(?:\]|\s*\{[^]*\])/m.exec(output)?.[0] ?? ''))
  if (Array.isArray(servers)) return servers as Server[]
  throw new Error(`could not list the MCP servers to turn off: ${exit.message}`)
}
