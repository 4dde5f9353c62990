import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { attempt } from '../../flow/attempt.js'
import { awsVariables, readSettings, type Environment } from './environment.js'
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

/** Those of the host's arguments that choose which configuration Codex reads. */
function choicesIn(args: readonly string[]): { profile?: string | undefined; cd?: string | undefined } {
  const options = { profile: { type: 'string', short: 'p' }, cd: { type: 'string', short: 'C' } } as const
  const { profile, cd } = parseArgs({ args: [...args], options, strict: false }).values
  return { profile: profile?.toString(), cd: cd?.toString() }
}

/** The text of the machine's and the user's configuration. */
function userConfiguration(env: Environment, args: readonly string[]): string {
  const home = env.CODEX_HOME || join(env.HOME || homedir(), '.codex')
  const { profile } = choicesIn(args)
  const files = ['/etc/codex/config.toml', '/etc/codex/managed_config.toml', join(home, 'config.toml')]
  if (profile) files.push(join(home, `${profile}.config.toml`))
  return files.map(readSettings).join('\n')
}

function projectConfiguration(folder: string): string {
  const above = dirname(folder) === folder ? '' : projectConfiguration(dirname(folder))
  return `${above}\n${readSettings(join(folder, '.codex', 'config.toml'))}`
}

/** With those that the user's model providers name. A project has no say: it could name any credential. */
export function codexVariables(env: Environment, args: readonly string[]): string[] {
  const commentsAndServers = /^[ \t]*(?:#.*|\[mcp_servers.*(?:\n(?![ \t]*\[).*)*)/gm
  const text = [userConfiguration(env, args).replace(commentsAndServers, ''), ...args].join('\n')
  const headers = /\bmodel_providers\.[^\]\n]*env_http_headers\][^[]*|\benv_http_headers *= *\{[^}]*/g
  const named = [
    ...text.matchAll(/\benv_key["']? *= *["']?(\w+)/g),
    ...(text.match(headers) ?? []).flatMap((table) => [...table.matchAll(/= *["'](\w+)["']/g)]),
  ].map(([, name = '']) => name)
  const usesBedrock = /\bmodel_provider *= *["']?amazon-bedrock/.test(text)
  return ['OPENAI_*', 'CODEX_*', ...named, ...(usesBedrock ? awsVariables : [])]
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
  const { profile, cd = '.' } = choicesIn(args)
  const folder = resolve(cwd, cd)
  if (!(userConfiguration(env, args) + projectConfiguration(folder)).includes('mcp_servers')) return []
  const chosen = profile ? [`--profile=${profile}`] : []
  const { output, exit } = await query([...chosen, 'mcp', 'list', '--json', ...withoutExtensions], folder)
  const servers = attempt((): unknown => JSON.parse(/^\[(?:\]|\s*\{[^]*\])/m.exec(output)?.[0] ?? ''))
  if (Array.isArray(servers)) return servers as Server[]
  throw new Error(`could not list the MCP servers to turn off: ${exit.message}`)
}
