import { createHash } from 'node:crypto'
import type { FilePart, ModelMessage, ToolResultPart } from 'ai'
import { interrupted } from './tool-output.js'
import { callsIn, isOurs, type Exchange } from './view.js'

/** A tool's name as the model knows it: up to 64 letters, digits, `_` and `-`. */
export function offeredName(name: string): string {
  const plain = name.replace(/[^\w-]/g, '_') || '_'
  if (plain.length <= 64) return plain
  return `${plain.slice(0, 55)}_${createHash('sha256').update(name).digest('hex').slice(0, 8)}`
}

/** The conversation as AI SDK messages, in which every call has a result. */
export function messagesOf(exchanges: readonly Exchange[]): ModelMessage[] {
  return exchanges.flatMap((exchange): ModelMessage[] => {
    if (exchange.role === 'user') return [userMessage(exchange)]
    const content = exchange.content.map((part) =>
      part.type === 'tool-call' && isOurs(part) ? { ...part, toolName: offeredName(part.toolName) } : part,
    )
    const results = callsIn({ ...exchange, content }).map(
      ({ toolCallId, toolName }, index): ToolResultPart => ({
        type: 'tool-result',
        toolCallId,
        toolName,
        output: exchange.results[index] ?? interrupted,
      }),
    )
    const reply: ModelMessage = { role: 'assistant', content }
    return results.length > 0 ? [reply, { role: 'tool', content: results }] : [reply]
  })
}

function userMessage({ content: text, images }: Exchange & { role: 'user' }): ModelMessage {
  if (!images) return { role: 'user', content: text }
  const files = images.map((image): FilePart => ({ type: 'file', ...image }))
  return { role: 'user', content: text.trim() ? [{ type: 'text', text }, ...files] : files }
}
