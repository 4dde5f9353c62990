import { choice, flag, string, strings } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { claudeCodeVariables, denying, distrusting, hidingFromCommands } from './claude-code-settings.js'
import { readAnswer } from './json-lines.js'
import { programFields, programProvider, type Launch, type Program, type ProgramOptions } from './program.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest } from './provider.js'

const permissionModes = ['dontAsk', 'plan', 'acceptEdits', 'auto', 'bypassPermissions'] as const

export interface ClaudeCodeOptions extends ProgramOptions {
  /** Default: `dontAsk`, which denies whatever the user's settings do not already allow. */
  permissionMode?: (typeof permissionModes)[number] | undefined
  /** Rules such as `Edit` or `Bash(npm test:*)`. */
  allowedTools?: readonly string[] | undefined
  /** Loads the settings, hooks, MCP servers, skills and agents of the project in `cwd`, which can run any command. */
  trustProject?: boolean | undefined
  /** Default: the one in the user's Claude Code settings. */
  model?: string | undefined
}

const schema = schemaOf<ClaudeCodeOptions>({
  ...programFields,
  ...optional({
    permissionMode: choice(permissionModes),
    allowedTools: strings,
    trustProject: flag,
    model: string,
  }),
})

interface ClaudeEvent {
  type?: string
  subtype?: string
  is_error?: boolean
  result?: string
  errors?: string[]
  permission_denials?: { tool_name: string }[]
}

/** Delegates to `claude -p`, with the user's own login and settings. */
export function claudeCodeProvider(options: ClaudeCodeOptions = {}): SubagentProvider {
  schema.check(options)
  const { permissionMode = 'dontAsk', allowedTools = [], trustProject = false, model } = options
  const product = {
    name: 'claude-code',
    description: `Claude Code, a coding agent, in its ${permissionMode} permission mode.`,
    command: 'claude',
    args: ({ cwd, env, keys }: Program) => [
      '-p',
      '--output-format=stream-json',
      '--verbose',
      '--no-session-persistence',
      ...denying(env, cwd),
      ...(trustProject ? [] : distrusting(cwd)),
      ...hidingFromCommands(keys),
      `--permission-mode=${permissionMode}`,
      ...allowedTools.map((rule) => `--allowedTools=${rule}`),
      ...(model ? [`--model=${model}`] : []),
    ],
    // With background tasks, a run gives a result and then goes on to others. CLAUDECODE marks a nested session.
    env: { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1', CLAUDECODE: undefined },
    variables: claudeCodeVariables,
    install: 'install Claude Code with: npm install -g @anthropic-ai/claude-code',
    converse,
  }
  return programProvider(product, options)
}

function converse(launch: Launch, { prompt }: SubagentRequest): Promise<SubagentAnswer> {
  // A prompt that begins with a slash would run as a command, and "succeed" without the model.
  const input = prompt.trimStart().startsWith('/') ? `Task:\n${prompt}` : prompt
  return readAnswer<ClaudeEvent>(launch, input, (event) => {
    const { type, subtype, is_error, result, errors, permission_denials: denials } = event
    if (type !== 'result') return undefined
    // An API error has the subtype `success`.
    if (is_error || subtype !== 'success') {
      throw new Error(`Claude Code failed: ${result || errors?.join('; ') || subtype}`)
    }
    const denied = [...new Set(denials?.map((denial) => denial.tool_name))].join(', ')
    return { answer: result ?? '', detail: denied ? `permission denied for: ${denied}` : undefined }
  })
}
