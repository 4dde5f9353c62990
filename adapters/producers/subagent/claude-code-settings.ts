import { homedir } from 'node:os'
import { join } from 'node:path'
import { attempt } from '../../flow/attempt.js'
import { awsVariables, googleVariables, readSettings, type Environment } from './environment.js'

interface Settings {
  env?: Record<string, unknown>
  permissions?: { deny?: unknown; ask?: unknown }
}

/** By the ending of the `CLAUDE_CODE_USE_` variable that selects each. */
const clouds = {
  BEDROCK: awsVariables,
  MANTLE: awsVariables,
  ANTHROPIC_AWS: awsVariables,
  VERTEX: googleVariables,
  ANTHROPIC_GOOGLE_CLOUD: googleVariables,
  FOUNDRY: ['AZURE_CLIENT_*', 'AZURE_FEDERATED_TOKEN_FILE', 'AZURE_TOKEN_CREDENTIALS', 'IDENTITY_HEADER'],
}

const settingsIn = (path: string): Settings =>
  attempt(() => JSON.parse(readSettings(path).trim()) as Settings | null) ?? {}

/** A cloud's credentials are Claude Code's own only if the user has it reach its model through that cloud. */
export function claudeCodeVariables(env: Environment): string[] {
  const home = env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude')
  const chosen: Record<string, unknown> = { ...env, ...settingsIn(join(home, 'settings.json')).env }
  const inUse = Object.entries(clouds).filter(([cloud]) =>
    /^(?:1|true|yes|on)$/i.test(String(chosen[`CLAUDE_CODE_USE_${cloud}`])),
  )
  return ['ANTHROPIC_*', 'CLAUDE_*', ...inUse.flatMap(([, variables]) => variables)]
}

/**
 * `claude -p` skips the question of trust, and a project's settings, `.mcp.json`, skills and agents can each run a
 * command. Leaving them out also drops its prohibitions and its CLAUDE.md, which run nothing, so those are put back.
 */
export function distrusting(cwd: string): string[] {
  const prohibitions = ['settings.json', 'settings.local.json'].flatMap((file) => {
    const { deny, ask } = settingsIn(join(cwd, '.claude', file)).permissions ?? {}
    return [deny, ask].flat().filter((rule) => typeof rule === 'string')
  })
  const guide = ['CLAUDE.md', '.claude/CLAUDE.md'].find((file) => readSettings(join(cwd, file)) !== '')
  return [
    '--setting-sources=user',
    ...prohibitions.map((rule) => `--disallowedTools=${rule}`),
    ...(guide ? [`--append-system-prompt=This project's instructions are in ${guide}. Read it first.`] : []),
  ]
}

/** Before each command, Claude Code runs what a SessionStart hook has written to `CLAUDE_ENV_FILE`. */
export function hidingFromCommands(keys: readonly string[]): string[] {
  const names = keys.filter((name) => /^\w+$/.test(name)).join(' ')
  const hook = { type: 'command', command: `echo 'unset ${names}' >>"$CLAUDE_ENV_FILE"` }
  return names ? [`--settings=${JSON.stringify({ hooks: { SessionStart: [{ hooks: [hook] }] } })}`] : []
}
