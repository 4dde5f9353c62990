import { choice, flag, string, strings } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { claudeCodeVariables, denying, distrusting, hidingFromCommands } from './claude-code-settings.js'
import { readAnswer } from './json-lines.js'
import { programFields, programProvider, type Launch, type Program, type ProgramOptions } from './program.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest } from './provider.js'

const permissionModes = ['dontAsk', 'plan', 'acceptEdits', 'auto', 'bypassPermissions'] as const

export interface ClaudeCodeOptions extends ProgramOptions {
  /** What the agent may do. The default, `dontAsk`, denies whatever your settings do not already allow. */
  permissionMode?: (typeof permissionModes)[number] | undefined
  /** Rules for what else the agent may do, such as `Edit` or `Bash(npm test:*)`. */
  allowedTools?: readonly string[] | undefined
  /**
   * Loads the settings, hooks, MCP servers, skills and agents of the project in `cwd`. Those can run any command.
   * Default: `false`.
   */
  trustProject?: boolean | undefined
  /** The model that Claude Code uses. Default: the one in your Claude Code settings. */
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

/** A provider that runs `claude -p`, with your own login and settings. Creating it starts nothing. */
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
