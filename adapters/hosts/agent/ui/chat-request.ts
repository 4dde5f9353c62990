// What `useChat` posts. Anyone can write it, so only a new message or an answer is taken from it.
import * as z from 'zod'
import { JobError } from '../../../../actors/index.js'
import type { AgentCommand } from '../plugin.js'
import type { Part } from './message.js'

const bodySchema = z.object({
  messages: z.array(z.unknown()).min(1),
  trigger: z.string().optional(),
  messageId: z.string().nullish(),
})

const personSchema = z.object({
  parts: z.array(
    z.discriminatedUnion('type', [
      z.object({ type: z.literal('text'), text: z.string() }),
      z.object({ type: z.literal('file'), url: z.string() }),
    ]),
  ),
})

const agentSchema = z.object({
  id: z.string(),
  role: z.literal('assistant'),
  parts: z.array(z.looseObject({ type: z.string(), text: z.string().default('') })),
})

const answerSchema = z.object({
  state: z.literal('approval-responded'),
  toolCallId: z.string(),
  approval: z.object({ id: z.string(), approved: z.boolean(), reason: z.string().optional() }),
})

type ChatRequest =
  | { command: AgentCommand & { type: 'user.message' }; asked?: undefined }
  | {
      command: AgentCommand & { type: 'approval.answer' }
      /** The page's copy of the message that asked. It only decides what that page is sent. */
      asked: { id: string; toolCallId: string; parts: Part[] }
    }

export const refusal = (why: string) => new JobError('invalid-argument', `invalid chat request: ${why}`)

export function readRequest(body: unknown, questionId: string | undefined): ChatRequest {
  const { messages, trigger, messageId } = parse(bodySchema, body)
  const last = messages.at(-1)
  const isPersons = (Object(last) as { role?: unknown }).role === 'user'
  if (trigger === 'regenerate-message' || (isPersons && messageId)) {
    throw refusal('a message cannot be edited or regenerated; send a new one')
  }

  if (isPersons) {
    const { parts } = parse(personSchema, last)
    const text = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n')
    const images = parts.flatMap((part) => (part.type === 'file' ? part.url : []))
    return { command: { type: 'user.message', text, images } }
  }

  const { id, parts } = parse(agentSchema, last)
  const answer = parts
    .flatMap((part) => answerSchema.safeParse(part).data ?? [])
    .find(({ approval }) => approval.id === questionId)
  if (!answer) throw refusal('it has no new message, and no answer to a question that is still open')
  return {
    command: { type: 'approval.answer', ...answer.approval },
    asked: { id, toolCallId: answer.toolCallId, parts: parts as Part[] },
  }
}

function parse<Value>(schema: z.ZodType<Value>, given: unknown): Value {
  const parsed = schema.safeParse(given)
  if (parsed.success) return parsed.data
  throw refusal(z.prettifyError(parsed.error))
}
