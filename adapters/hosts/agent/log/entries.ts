// Version 1 of the session log's format. A later version must still read every one of these.
import type { AssistantContent, ToolResultPart } from 'ai'
import * as z from 'zod'
import type { Json } from '../../../../actors/index.js'
import type { LoggedImage } from './images.js'
import { usageSchema, type Usage } from './usage.js'

const parts = <Part>() => z.custom<Part>((part) => z.object({ type: z.string() }).safeParse(part).success)

/** A tool as the model was told of it. */
export interface LoggedTool {
  name: string
  description?: string | undefined
  /** JSON Schema. */
  inputSchema?: unknown
}

export type NewEntry =
  /** Waits for the next `step`, so that it never comes between a call and its result. */
  | { type: 'input'; from: 'person' | 'runtime'; text: string; images?: LoggedImage[] | undefined }
  /** It has the system prompt and the tools only if they have changed. */
  | { type: 'step'; system?: string | undefined; tools?: LoggedTool[] | undefined }
  | { type: 'reply'; content: Exclude<AssistantContent, string>; usage?: Usage | undefined }
  /** Answers the first call of the last reply that has no result yet. Compaction spares a `lasting` one. */
  | {
      type: 'result'
      output: ToolResultPart['output']
      jobId?: string | undefined
      lasting?: true | undefined
    }
  | {
      type: 'turn.ended'
      reason: 'answered' | 'step-cap' | 'budget' | 'cancelled' | 'failed' | 'interrupted'
      error?: string | undefined
    }
  | {
      type: 'goal'
      status: 'active' | 'paused' | 'blocked' | 'completed' | 'cancelled'
      objective: string
      round: number
      note?: string | undefined
    }
  /** The results so far are shown to the model in at most this many bytes each. */
  | { type: 'trim'; maxBytes: number }
  /** Is shown to the model in place of that many of the oldest exchanges, with `lastingBytes` of their lasting results. */
  | { type: 'summary'; replaces: number; text: string; lastingBytes?: number | undefined }
  /** The note is shown to the model in place of each image or file so far. */
  | { type: 'media.dropped'; note: string }
  /** Tokens that no reply accounts for: those of a summary, or of the child with that owner id. */
  | { type: 'usage'; usage: Usage; by: string }
  /** A plugin's own. The model never sees it, and a fork has it unless it is `private`. */
  | { type: 'data'; key: string; value: Json; private?: boolean | undefined }

export const entrySchema: z.ZodType<NewEntry> = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('input'),
    from: z.enum(['person', 'runtime']),
    text: z.string(),
    images: z.array(z.object({ data: z.string(), mediaType: z.string() })).optional(),
  }),
  z.object({
    type: z.literal('step'),
    system: z.string().optional(),
    tools: z.array(z.object({ name: z.string() })).optional(),
  }),
  z.object({
    type: z.literal('reply'),
    content: z.array(parts<Exclude<AssistantContent, string>[number]>()),
    usage: usageSchema.optional(),
  }),
  z.object({
    type: z.literal('result'),
    output: parts<ToolResultPart['output']>(),
    jobId: z.string().optional(),
    lasting: z.literal(true).optional(),
  }),
  z.object({
    type: z.literal('turn.ended'),
    reason: z.enum(['answered', 'step-cap', 'budget', 'cancelled', 'failed', 'interrupted']),
    error: z.string().optional(),
  }),
  z.object({
    type: z.literal('goal'),
    status: z.enum(['active', 'paused', 'blocked', 'completed', 'cancelled']),
    objective: z.string(),
    round: z.int().min(0),
    note: z.string().optional(),
  }),
  z.object({ type: z.literal('trim'), maxBytes: z.int().min(1) }),
  z.object({
    type: z.literal('summary'),
    replaces: z.int().min(1),
    text: z.string(),
    lastingBytes: z.int().min(0).optional(),
  }),
  z.object({ type: z.literal('media.dropped'), note: z.string() }),
  z.object({ type: z.literal('usage'), usage: usageSchema, by: z.string() }),
  z.object({ type: z.literal('data'), key: z.string(), value: z.json(), private: z.boolean().optional() }),
])

/** One line of a session log. `at` is in milliseconds since 1970. */
export type SessionEntry = NewEntry & { at: number }

// The agent's own `data` entries. Older versions can read these, whereas they would refuse a new type of entry.

/** The model is no longer shown its thinking so far. */
export const thinkingDropped = { type: 'data', key: 'xstate-jobs/thinking-dropped', value: true } as const

const waitingKey = 'xstate-jobs/waiting-calls'

/** Says which calls of the last reply, by position, have not begun. It holds until the next such entry. */
export const callsWaiting = (positions: number[]): NewEntry => ({
  type: 'data',
  key: waitingKey,
  value: positions,
  private: true,
})

export function waitingCallsIn(entries: readonly SessionEntry[]): number[] {
  const latest = entries.findLast(
    (entry) => entry.type === 'reply' || (entry.type === 'data' && entry.key === waitingKey),
  )
  return latest?.type === 'data' && Array.isArray(latest.value) ? (latest.value as number[]) : []
}

export function lastIndexOf(entries: readonly SessionEntry[], type: SessionEntry['type']): number {
  return entries.findLastIndex((entry) => entry.type === type)
}

/** The jobs that the model started or heard of in a notice, and the long outputs that were kept for it. */
export function jobIdsIn(entry: SessionEntry): string[] {
  if (entry.type === 'result') {
    const { jobId, output } = entry
    const kept = output.type === 'text' && /^\(more: job_output (output-\d{1,9}) /m.exec(output.value)?.[1]
    return [jobId, kept].filter((id) => typeof id === 'string')
  }
  if (entry.type !== 'input' || entry.from === 'person') return []
  return entry.text.match(/(?<=^background job )\S+-\d{1,9}(?= \()/gm) ?? []
}

export function latestGoal(entries: readonly SessionEntry[]) {
  return entries.findLast((entry) => entry.type === 'goal')
}

/** The goal that a resumed session holds, paused. */
export function unfinishedGoal(entries: readonly SessionEntry[]) {
  const { status = 'cancelled', objective = '', round = 0 } = latestGoal(entries) ?? {}
  return status === 'completed' || status === 'cancelled' ? undefined : { objective, round }
}
