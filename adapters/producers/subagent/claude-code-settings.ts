import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import * as z from 'zod/mini'
import { attempt } from '../../flow/attempt.js'
import { strings } from '../../options/fields.js'
import { awsVariables, googleVariables, type Environment } from './environment.js'
import { readSettings } from './settings-file.js'

const anObject = 'expected an object'
const rules = z.optional(strings)
const schema = z.object(
  {
    env: z.optional(z.record(z.string(), z.unknown(), anObject)),
    permissions: z.optional(z.object({ deny: rules, ask: rules }, anObject)),
  },
  anObject,
)

type Settings = z.infer<typeof schema>

/** By the ending of the `CLAUDE_CODE_USE_` variable that selects each. */
const clouds = {
  BEDROCK: awsVariables,
  MANTLE: awsVariables,
  ANTHROPIC_AWS: awsVariables,
  VERTEX: googleVariables,
  ANTHROPIC_GOOGLE_CLOUD: googleVariables,
  FOUNDRY: ['AZURE_CLIENT_*', 'AZURE_FEDERATED_TOKEN_FILE', 'AZURE_TOKEN_CREDENTIALS', 'IDENTITY_HEADER'],
}

/** `claude -p` silently ignores a file that is not strict JSON, with all its rules and hooks, so that is refused. */
function parseSettings(text: string): Settings {
  // The parser's own message quotes the file, which may hold a key.
  const json = attempt((): unknown => JSON.parse(text))
  if (json === undefined) throw new Error('it is not valid JSON, which allows no comments or trailing commas')
  const { data, error } = schema.safeParse(json)
  if (data) return data
  const { path, message } = error.issues[0]!
  throw new Error(`invalid ${path.join('.') || 'settings'}: ${message}`)
}

function userSettings(env: Environment): Settings {
  const home = env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude')
  return readSettings(join(home, 'settings.json'), parseSettings) ?? {}
}

const projectSettings = (cwd: string): Settings[] =>
  ['settings.json', 'settings.local.json'].map(
    (file) => readSettings(join(cwd, '.claude', file), parseSettings) ?? {},
  )

const disallowing = (rule: string): string => `--disallowedTools=${rule}`

/** A cloud's credentials are Claude Code's own only if the user has it reach its model through that cloud. */
export function claudeCodeVariables(env: Environment): string[] {
  const chosen: Record<string, unknown> = { ...env, ...userSettings(env).env }
  const inUse = Object.entries(clouds).filter(([cloud]) =>
    /^(?:1|true|yes|on)$/i.test(String(chosen[`CLAUDE_CODE_USE_${cloud}`])),
  )
  return ['ANTHROPIC_*', 'CLAUDE_*', ...inUse.flatMap(([, variables]) => variables)]
}

/** The deny rules go as arguments, because one bad setting makes Claude Code ignore the whole file that has it. */
export function denying(env: Environment, cwd: string): string[] {
  const all = [userSettings(env), ...projectSettings(cwd)]
  return all.flatMap(({ permissions }) => permissions?.deny ?? []).map(disallowing)
}

/**
 * `claude -p` skips the question of trust, and a project's settings, `.mcp.json`, skills and agents can each run a
 * command. Leaving them out also drops its `ask` rules and its CLAUDE.md, which run nothing, so those are put back.
 */
export function distrusting(cwd: string): string[] {
  const asked = projectSettings(cwd).flatMap(({ permissions }) => permissions?.ask ?? [])
  const guide = ['CLAUDE.md', '.claude/CLAUDE.md'].find((file) => existsSync(join(cwd, file)))
  return [
    '--setting-sources=user',
    ...asked.map(disallowing),
    ...(guide ? [`--append-system-prompt=This project's instructions are in ${guide}. Read it first.`] : []),
  ]
}

/** Before each command, Claude Code runs what a SessionStart hook has written to `CLAUDE_ENV_FILE`. */
export function hidingFromCommands(keys: readonly string[]): string[] {
  const names = keys.filter((name) => /^\w+$/.test(name)).join(' ')
  const hook = { type: 'command', command: `echo 'unset ${names}' >>"$CLAUDE_ENV_FILE"` }
  return names ? [`--settings=${JSON.stringify({ hooks: { SessionStart: [{ hooks: [hook] }] } })}`] : []
}
