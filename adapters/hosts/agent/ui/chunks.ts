// The chunks that turn the parts that a page has into those that it should have.
import type { AgentUIChunk, CallPart, Part } from './message.js'

type WordsPart = Part & { type: 'text' | 'reasoning' }

/** Gives nothing if the page has something that is void, for no chunk takes anything back. */
export function chunksBetween(sent: readonly Part[], parts: readonly Part[]): AgentUIChunk[] | undefined {
  if (!sent.every((part, index) => growsInto(part, parts[index]))) return undefined
  return parts.flatMap((part, index): AgentUIChunk[] => {
    const before = sent[index]
    if (part.type === 'dynamic-tool') return callChunks(before as CallPart | undefined, part)
    if (isWords(part)) return wordChunks(before as WordsPart | undefined, part, `part-${index}`)
    if (before) return []
    return index === 0 ? [{ type: 'start-step' }] : [{ type: 'finish-step' }, { type: 'start-step' }]
  })
}

const isWords = (part: Part): part is WordsPart => part.type === 'text' || part.type === 'reasoning'

function growsInto(before: Part, part: Part | undefined): boolean {
  if (before.type !== part?.type) return false
  if (isWords(part)) return part.text.startsWith((before as WordsPart).text)
  return part.type !== 'dynamic-tool' || part.toolCallId === (before as CallPart).toolCallId
}

function wordChunks(before: WordsPart | undefined, { type, text, state }: WordsPart, id: string) {
  const chunks: AgentUIChunk[] = before ? [] : [{ type: `${type}-start`, id }]
  const delta = text.slice(before?.text.length)
  if (delta) chunks.push({ type: `${type}-delta`, id, delta })
  if (state === 'done' && before?.state !== 'done') chunks.push({ type: `${type}-end`, id })
  return chunks
}

function callChunks(before: CallPart | undefined, part: CallPart): AgentUIChunk[] {
  if (before?.state === part.state) return []
  const { toolCallId, toolName, input } = part
  const chunks: AgentUIChunk[] = []
  if (!before || part.state === 'input-available') {
    chunks.push({ type: 'tool-input-available', toolCallId, toolName, input, dynamic: true })
  }
  if (part.approval && part.approval.id !== before?.approval?.id) {
    const { id: approvalId, descriptor: approvalDescriptor } = part.approval
    chunks.push({ type: 'tool-approval-request', toolCallId, approvalId, approvalDescriptor })
  }
  const { state, output, errorText } = part
  if (state === 'output-denied') chunks.push({ type: 'tool-output-denied', toolCallId })
  if (state === 'output-error') chunks.push({ type: 'tool-output-error', toolCallId, errorText })
  if (state === 'output-available') chunks.push({ type: 'tool-output-available', toolCallId, output })
  return chunks
}
