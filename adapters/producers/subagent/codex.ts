import { attempt } from '../../flow/attempt.js'
import { choice, string, strings } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { codexVariables, confining, hidingFromCommands } from './codex-settings.js'
import { readAnswer } from './json-lines.js'
import { programFields, programProvider, type Launch, type Program, type ProgramOptions } from './program.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest } from './provider.js'

const sandboxes = ['read-only', 'workspace-write', 'danger-full-access'] as const

export interface CodexOptions extends ProgramOptions {
  /** Codex's own sandbox, which decides what its commands may change. Default: `read-only`. */
  sandbox?: (typeof sandboxes)[number] | undefined
  /**
   * The names of your MCP servers that stay on. They run outside Codex's sandbox. Default: none, except that
   * `danger-full-access` leaves them all on.
   */
  mcpServers?: readonly string[] | undefined
  /** The model that Codex uses. Default: the one in your Codex configuration. */
  model?: string | undefined
}

const schema = schemaOf<CodexOptions>({
  ...programFields,
  ...optional({ sandbox: choice(sandboxes), mcpServers: strings, model: string }),
})

interface CodexEvent {
  type?: string
  item?: { type?: string; text?: string; phase?: string }
  error?: { message?: string }
}

interface ErrorBody {
  error?: { message?: unknown }
  message?: unknown
  detail?: unknown
}

/** A provider that runs `codex exec`, with your own login and configuration. Creating it starts nothing. */
export function codexProvider(options: CodexOptions = {}): SubagentProvider {
  schema.check(options)
  const { sandbox = 'read-only', mcpServers = [], model } = options
  const product = {
    name: 'codex',
    description: `Codex, a coding agent, in its ${sandbox} sandbox.`,
    command: 'codex',
    // With no prompt among them, Codex reads it from stdin.
    args: async (program: Program) => [
      'exec',
      '--json',
      '--ephemeral',
      '--skip-git-repo-check',
      ...(sandbox === 'danger-full-access' ? [] : await confining(program, mcpServers)),
      ...hidingFromCommands(program.keys),
      `--sandbox=${sandbox}`,
      ...(model ? [`--model=${model}`] : []),
    ],
    variables: codexVariables,
    install: 'install Codex with: npm install -g @openai/codex',
    converse,
  }
  return programProvider(product, options)
}

/** The answer is the last message of the turn. `error` events are retries and warnings, and end nothing. */
function converse(launch: Launch, { prompt }: SubagentRequest): Promise<SubagentAnswer> {
  let lastMessage = ''
  return readAnswer<CodexEvent>(launch, prompt, ({ type, item, error }) => {
    const isMessage = type === 'item.completed' && item?.type === 'agent_message'
    if (isMessage && item.phase !== 'commentary') lastMessage = item.text ?? ''
    if (type === 'turn.failed')
      throw new Error(`Codex failed: ${inWords(error?.message ?? 'it gave no reason')}`)
    return type === 'turn.completed' ? lastMessage : undefined
  })
}

/** Codex passes on the body of an API's refusal, alone or within its own words. A gateway may nest another in it. */
function inWords(text: string): string {
  const [start, end] = [text.indexOf('{'), text.lastIndexOf('}') + 1]
  const body = attempt(() => JSON.parse(text.slice(start, end)) as ErrorBody)
  const message = [body?.error?.message, body?.error, body?.message, body?.detail].find(
    (each) => typeof each === 'string' && each !== '',
  )
  return typeof message === 'string' ? text.slice(0, start) + inWords(message) + text.slice(end) : text
}
