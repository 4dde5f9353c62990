// The log holds what happened, and providers refuse some of that for ever. Here it becomes what they accept.
import { createHash } from 'node:crypto'
import type { FilePart, ModelMessage, ToolCallPart, ToolResultPart } from 'ai'
import { interrupted, isError, mediaIn, mediaTypeOf, plainText, textOf } from './tool-output.js'
import type { Output } from './tool-output.js'
import type { SessionEntry } from './entries.js'
import { fromRuntime, isOurs, View, type Exchange, type ReplyPart } from './view.js'

/** A tool's name as the model knows it: up to 64 letters, digits, `_` and `-`. */
export function offeredName(name: string): string {
  const plain = name.replace(/[^\w-]/g, '_') || '_'
  if (plain.length <= 64) return plain
  return `${plain.slice(0, 55)}_${createHash('sha256').update(name).digest('hex').slice(0, 8)}`
}

/** The request that follows these entries. Give those before a `reply` for the request that it answered. */
export function requestAfter(entries: readonly SessionEntry[], provider = '') {
  const { system, tools, exchanges } = new View(entries).request
  return { system, tools, messages: messagesOf(exchanges, provider) }
}

/** `provider` is the AI SDK's name for the API, such as `anthropic.messages` or `openai.chat`. */
export function messagesOf(exchanges: readonly Exchange[], provider: string): ModelMessage[] {
  const unpaired = unpairedServerParts(exchanges)
  const idFor = uniqueIds(provider)
  return exchanges.flatMap((exchange): ModelMessage[] => {
    if (exchange.role === 'user') return [userMessage(exchange)]
    const results: ToolResultPart[] = []
    const answered = (call: ToolCallPart): ToolCallPart => {
      const names = { toolCallId: idFor(call.toolCallId), toolName: offeredName(call.toolName) }
      const output = notBlank(exchange.results[results.length] ?? interrupted)
      results.push({ type: 'tool-result', ...names, output })
      return { ...call, ...names, input: isObject(call.input) ? call.input : {} }
    }
    const parts = exchange.content
      .filter((part) => !unpaired.has(part) && !isBlankText(part))
      .map((part) => (part.type === 'tool-call' && isOurs(part) ? answered(part) : part))
    const content = parts.slice(0, parts.findLastIndex(standsAlone) + 1)
    if (content.length === 0) return []
    return [{ role: 'assistant', content }, ...resultMessages(results, provider)]
  })
}

function userMessage({ content: text, images }: Exchange & { role: 'user' }): ModelMessage {
  if (!images) return { role: 'user', content: text }
  const files = images.map((image): FilePart => ({ type: 'file', ...image }))
  return { role: 'user', content: text.trim() ? [{ type: 'text', text }, ...files] : files }
}

/** A provider may answer its own call in a later reply, but not once a user message has come between. */
function unpairedServerParts(exchanges: readonly Exchange[]): Set<ReplyPart> {
  const unpaired = new Set<ReplyPart>()
  const open = new Map<string, ReplyPart>()
  for (const { role, content } of exchanges) {
    if (role === 'user') {
      for (const call of open.values()) unpaired.add(call)
      open.clear()
      continue
    }
    for (const part of content) {
      if (part.type === 'tool-call' && !isOurs(part)) open.set(part.toolCallId, part)
      if (part.type === 'tool-result' && !open.delete(part.toolCallId)) unpaired.add(part)
    }
  }
  return unpaired
}

/** Some servers repeat ids. Others keep state in them, so the characters change only for the one that insists. */
function uniqueIds(provider: string): (id: string) => string {
  const used = new Set<string>()
  return (given) => {
    let id = provider.includes('anthropic') ? given.replace(/[^\w-]/g, '_') : given
    while (id === '' || used.has(id)) id += `_${used.size}`
    used.add(id)
    return id
  }
}

/** A chat completion's results are text alone, and the SDK would send an image there as its base64. */
function resultMessages(results: ToolResultPart[], provider: string): ModelMessage[] {
  if (results.length === 0) return []
  if (!provider.endsWith('.chat')) return [{ role: 'tool', content: results }]
  const content = results.map(({ output, ...result }): ToolResultPart => {
    if (output.type !== 'content') return { ...result, output }
    return { ...result, output: { type: 'text', value: plainText(output, 'shown below if it is an image') } }
  })
  const images = results
    .flatMap(({ output }) => mediaIn(output))
    .map(
      (media) => ({ type: 'file', mediaType: mediaTypeOf(media), data: media.data ?? media.url }) as FilePart,
    )
    .filter(({ mediaType }) => mediaType.startsWith('image'))
  if (images.length === 0) return [{ role: 'tool', content }]
  const text = fromRuntime('The images in those results, in order:')
  return [
    { role: 'tool', content },
    { role: 'user', content: [{ type: 'text', text }, ...images] },
  ]
}

function notBlank(output: Output): Output {
  if (output.type === 'content') {
    const value = output.value.filter((part) => !isBlankText(part))
    if (value.length > 0) return { ...output, value }
  } else if (typeof (output as { value?: unknown }).value !== 'string' || textOf(output).trim()) return output
  return isError(output)
    ? { type: 'error-text', value: 'The call failed, and gave no message.' }
    : { type: 'text', value: '(no output)' }
}

/** Reasoning is accepted only before what it led to, and the marks that Anthropic's package adds are no content. */
const standsAlone = ({ type, kind }: { type: string; kind?: string }): boolean =>
  !type.startsWith('reasoning') && !kind?.startsWith('anthropic.')

const isBlankText = (part: { type: string; text?: string }): boolean =>
  part.type === 'text' && !part.text?.trim()

const isObject = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
