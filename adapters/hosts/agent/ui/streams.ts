// Each stream compares the conversation with what it has sent, and only when it is read. So a slow page gets fewer
// and larger chunks, costs no memory, and holds up nothing.
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import { chunksBetween } from './chunks.js'
import type { Conversation, Sight } from './conversation.js'
import type { AgentUIChunk, AgentUIJob, AgentUIMessage, Part } from './message.js'

/** The least time between two looks, which bounds what a flood of output costs. */
const paceMs = 50

type Next = (sight: Sight) => { chunks: AgentUIChunk[]; done: boolean }

/** The agent's first message from that place on, until it is complete or a person is asked. The page has `known` of it. */
export function messageStream(conversation: Conversation, from: number, known: readonly Part[] = []) {
  let sent = known
  let hasBegun = false
  return streamOf(conversation, ({ messages, openId, streaming }) => {
    const message = messages.slice(from).find(({ role }) => role === 'assistant')
    if (!message) return { chunks: [], done: !streaming }

    const { id: messageId, metadata: messageMetadata, parts } = message
    const start = { type: 'start', messageId, ...(messageMetadata && { messageMetadata }) } as const
    const news = chunksBetween(sent, parts)
    const done = !news || !streaming || messageId !== openId
    const chunks = [...(hasBegun ? [] : [start]), ...(news ?? []), ...(done ? ending(message) : [])]
    sent = parts
    hasBegun = true
    return { chunks, done }
  })
}

/** A provider's error can quote a key, an address or a prompt, so a page learns only that there was one. */
function ending({ metadata, parts }: AgentUIMessage): AgentUIChunk[] {
  return [
    ...(parts.length > 0 ? [{ type: 'finish-step' } as const] : []),
    { type: 'finish', ...(metadata && { messageMetadata: metadata }) },
    ...(metadata?.reason === 'failed' ? [{ type: 'error', errorText: 'The turn failed.' } as const] : []),
  ]
}

/** Closes a question that had a message of its own. */
export function answerStream(conversation: Conversation, toolCallId: string, approved: boolean) {
  const answer: AgentUIChunk = approved
    ? { type: 'tool-output-available', toolCallId, output: 'Approved.' }
    : { type: 'tool-output-denied', toolCallId }
  return streamOf(conversation, () => ({
    chunks: [{ type: 'start' }, answer, { type: 'finish' }],
    done: true,
  }))
}

/** The whole conversation, now and after each change. */
export function updateStream(conversation: Conversation) {
  let sent: string | undefined
  return streamOf(conversation, ({ messages, streaming, revision }) => {
    const update = { type: 'data-conversation', data: { messages, streaming }, transient: true } as const
    const chunks = revision === sent ? [] : [update]
    sent = revision
    return { chunks, done: !conversation.isOpen }
  })
}

/** Every stream also has the jobs, at its start and whenever they differ. */
function streamOf(conversation: Conversation, next: Next): ReadableStream<AgentUIChunk> {
  const cancelled = new AbortController()
  const { signal } = cancelled
  let version = -1
  let jobs: AgentUIJob[] | undefined

  async function pull(controller: ReadableStreamDefaultController<AgentUIChunk>): Promise<void> {
    for (;;) {
      await conversation.changedSince(version, signal)
      await sleep(paceMs, undefined, { signal })
      version = conversation.version
      const sight = conversation.look()
      const { chunks, done } = next(sight)
      if (!isDeepStrictEqual(jobs, sight.jobs)) {
        jobs = sight.jobs
        chunks.unshift({ type: 'data-jobs', data: jobs, transient: true })
      }
      for (const chunk of chunks) controller.enqueue(chunk)
      if (done) return controller.close()
      if (chunks.length > 0) return
    }
  }
  return new ReadableStream({ pull, cancel: () => cancelled.abort() }, { highWaterMark: 0 })
}
