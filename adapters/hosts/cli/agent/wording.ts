// What the person is shown of a model's words and calls. None of it can act on a terminal.
import { redact } from '../../../credentials/withhold.js'
import { messageOf, oneLine } from '../../../text/wording.js'
import type { AgentNews, ToolCall } from '../../agent/index.js'

export type TurnEnded = AgentNews & { type: 'turn.ended' }

const escaped = (character: string): string => `\\u{${character.codePointAt(0)!.toString(16)}}`

/** For prose, in which the invisible characters of emoji and of some scripts belong. */
export const harmless = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(/(?![\n\t])\p{Cc}/gu, escaped)

/** For what a person must judge: characters that are invisible, or that turn text round, are escapes too. */
const explicit = (text: string): string =>
  text.replace(/(?![\n\t])[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, escaped)

export const brief = (text: string): string => explicit(oneLine(redact(text), 160))

export function briefCall(name: string, input: unknown): string {
  const { command, path } = Object(input) as Record<string, unknown>
  const subject = command ?? path ?? input
  return brief(`${name} ${typeof subject === 'string' ? subject : JSON.stringify(subject)}`)
}

/** Every argument in full. The lines of a value have a margin, so that none can pass for one of ours. */
export function wholeCall({ name, input, question }: ToolCall, isSubagent: boolean): string {
  const fields = typeof input === 'object' && input !== null ? Object.entries(input) : [['input', input]]
  const lines = fields.flatMap(([key, value]) => {
    if (value === undefined) return []
    const text = typeof value === 'string' && value !== '' ? value : JSON.stringify(value)
    const shown = text.includes('\n') ? `\n${text}`.replaceAll('\n', '\n    │ ') : ` ${text}`
    return `  ${JSON.stringify(key).slice(1, -1)}:${shown}`
  })
  const heading = `${isSubagent ? 'A subagent' : 'The agent'} wants to call ${name}`
  return explicit([heading, ...lines, ...(question ? [question] : [])].join('\n'))
}

export function whyUnanswered({ reason, error }: TurnEnded): string | undefined {
  return {
    answered: undefined,
    failed: `the turn failed: ${messageOf(error)}`,
    cancelled: 'the turn was cancelled',
    budget: 'the token budget is spent',
    'step-cap': "the turn has taken all its steps; a profile's maxSteps allows more",
  }[reason]
}
