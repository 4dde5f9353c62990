// What the model sees, derived from the log and from nothing else.
import type { ModelMessage, ToolCallPart, ToolResultPart } from 'ai'
import { rendered } from '../../rendered.js'
import { bytesOf } from '../../text.js'
import type { SessionEntry } from './entries.js'

type Output = ToolResultPart['output']

/** An input, or a reply with its results. Compaction keeps or replaces whole ones. */
export interface Exchange {
  message: ModelMessage
  calls: ToolCallPart[]
  results: Output[]
}

export function exchangesOf(entries: readonly SessionEntry[]): Exchange[] {
  const exchanges: Exchange[] = []
  const waiting: Exchange[] = []
  for (const entry of entries) {
    switch (entry.type) {
      case 'input':
        waiting.push(said(entry.from === 'person' ? entry.text : fromRuntime(entry.text)))
        break
      case 'step':
        exchanges.push(...waiting.splice(0))
        break
      case 'reply': {
        const calls = entry.content.filter((part) => part.type === 'tool-call')
        const ours = calls.filter((call) => !call.providerExecuted)
        exchanges.push({ message: { role: 'assistant', content: entry.content }, calls: ours, results: [] })
        break
      }
      case 'result':
        exchanges.at(-1)?.results.push(entry.output)
        break
      case 'trim':
        for (const each of exchanges) each.results = each.results.map((it) => trimmed(it, entry.maxBytes))
        break
      case 'summary':
        exchanges.splice(0, entry.replaces, said(fromRuntime(entry.text)))
    }
  }
  return exchanges
}

export function messagesOf(exchanges: readonly Exchange[]): ModelMessage[] {
  return exchanges.flatMap(({ message, calls, results }): ModelMessage[] => {
    const content = calls.flatMap(({ toolCallId, toolName }, index): ToolResultPart[] => {
      const output = results[index]
      return output ? [{ type: 'tool-result', toolCallId, toolName, output }] : []
    })
    return content.length > 0 ? [message, { role: 'tool', content }] : [message]
  })
}

export function textOf(output: Output): string {
  if (!('value' in output)) return output.reason ?? ''
  return typeof output.value === 'string' ? output.value : JSON.stringify(output.value)
}

/** The beginning and the end of a text. */
export function shortened(text: string, maxBytes: number): string {
  return bytesOf(text) <= maxBytes ? text : rendered(text, maxBytes)
}

function trimmed(output: Output, maxBytes: number): Output {
  const text = textOf(output)
  if (bytesOf(text) <= maxBytes) return output
  return { type: output.type.startsWith('error') ? 'error-text' : 'text', value: shortened(text, maxBytes) }
}

const said = (content: string): Exchange => ({ message: { role: 'user', content }, calls: [], results: [] })

const fromRuntime = (text: string): string => `[runtime event, not from the user]\n${text}`
