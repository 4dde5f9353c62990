import { checkChoice } from '../../checks.js'
import { readAnswer } from './json-lines.js'
import { programProvider, type Launch, type ProgramOptions } from './program.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest } from './provider.js'

const sandboxes = ['read-only', 'workspace-write', 'danger-full-access'] as const

export interface CodexOptions extends ProgramOptions {
  /** Default: `read-only`. */
  sandbox?: (typeof sandboxes)[number] | undefined
  /** Default: the one in the user's Codex configuration. */
  model?: string | undefined
}

interface CodexEvent {
  type?: string
  item?: { type?: string; text?: string; phase?: string }
  error?: { message?: string }
}

/** Delegates to `codex exec`, with the user's own login and configuration. */
export function codexProvider(options: CodexOptions = {}): SubagentProvider {
  const { sandbox = 'read-only', model } = options
  checkChoice('sandbox', sandbox, sandboxes)
  const fixed = ['exec', '--json', '--ephemeral', '--skip-git-repo-check', `--sandbox=${sandbox}`]
  const product = {
    name: 'codex',
    description: `Codex, a coding agent, in its ${sandbox} sandbox.`,
    command: 'codex',
    // With no prompt among them, Codex reads it from stdin.
    args: model ? [...fixed, `--model=${model}`] : fixed,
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
    if (type === 'turn.failed') throw new Error(`Codex failed: ${error?.message ?? 'it gave no reason'}`)
    return type === 'turn.completed' ? lastMessage : undefined
  })
}
