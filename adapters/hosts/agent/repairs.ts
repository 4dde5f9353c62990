// The log holds what happened, and providers refuse some of that for ever. Here it becomes what they accept.
import type { FilePart, ModelMessage, ToolCallPart, ToolResultPart } from 'ai'
import { isError, mediaIn, mediaTypeOf, plainText, textOf, type Output } from './log/tool-output.js'
import { fromRuntime, isOurs, type ReplyPart } from './log/view.js'

/**
 * `provider` is the AI SDK's name for the API, such as `anthropic.messages` or `openai.chat`. A reply's results must
 * follow it, in the order of its calls.
 */
export function repaired(messages: readonly ModelMessage[], provider: string): ModelMessage[] {
  const unpaired = unpairedServerParts(messages)
  const idFor = uniqueIds(provider)
  const unanswered: string[] = []
  const repairedCall = (call: ToolCallPart): ToolCallPart => {
    const toolCallId = idFor(call.toolCallId)
    unanswered.push(toolCallId)
    return { ...call, toolCallId, input: isObject(call.input) ? call.input : {} }
  }
  const repairedResult = (result: ToolResultPart): ToolResultPart => ({
    ...result,
    toolCallId: unanswered.shift()!,
    output: notBlank(result.output),
  })
  return messages.flatMap((message): ModelMessage[] => {
    if (message.role === 'tool')
      return resultMessages((message.content as ToolResultPart[]).map(repairedResult), provider)
    if (message.role !== 'assistant') return [message]
    const parts = (message.content as ReplyPart[])
      .filter((part) => !unpaired.has(part) && !isBlankText(part))
      .map((part) => (part.type === 'tool-call' && isOurs(part) ? repairedCall(part) : part))
    const content = parts.slice(0, parts.findLastIndex(standsAlone) + 1)
    return content.length > 0 ? [{ ...message, content }] : []
  })
}

/** A provider may answer its own call in a later reply, but not once a user message has come between. */
function unpairedServerParts(messages: readonly ModelMessage[]): Set<ReplyPart> {
  const unpaired = new Set<ReplyPart>()
  const open = new Map<string, ReplyPart>()
  for (const { role, content } of messages) {
    if (role === 'user') {
      for (const call of open.values()) unpaired.add(call)
      open.clear()
    }
    if (role !== 'assistant') continue
    for (const part of content as ReplyPart[]) {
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
  if (!provider.endsWith('.chat')) return [{ role: 'tool', content: results }]
  const content = results.map(({ output, ...result }): ToolResultPart => {
    if (output.type !== 'content') return { ...result, output }
    return { ...result, output: { type: 'text', value: plainText(output, 'shown below if it is an image') } }
  })
  const images = results
    .flatMap(({ output }) => mediaIn(output))
    .map(
      (media) =>
        ({
          type: 'file',
          mediaType: mediaTypeOf(media),
          data: media.data ?? new URL(media.url!),
        }) as FilePart,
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
