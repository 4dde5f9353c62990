// Anthropic's Messages API: how it words a reply, and what it refuses.
import { createHash } from 'node:crypto'
import { createAnthropic } from '@ai-sdk/anthropic'

const stops = { length: 'max_tokens', filter: 'refusal', pause: 'pause_turn' }
const usage = { input_tokens: 1, output_tokens: 1 }

function blockOf({ text, reasoning, signature, search, found, id, name, input }) {
  if (text !== undefined) return { type: 'text', text }
  if (reasoning) return { type: 'thinking', thinking: reasoning, signature }
  if (search) return { type: 'server_tool_use', id: search, name: 'web_search', input: { query: 'news' } }
  if (found) return { type: 'web_search_tool_result', tool_use_id: found, content: [] }
  return { type: 'tool_use', id, name, input }
}

function deltasOf({ text, thinking, signature, input }) {
  if (text !== undefined) return [{ type: 'text_delta', text }]
  if (input !== undefined) return [{ type: 'input_json_delta', partial_json: JSON.stringify(input) }]
  if (!thinking) return []
  return [
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  ]
}

function whole({ parts, stop }) {
  const stop_reason = stops[stop] ?? (parts.some(({ name }) => name) ? 'tool_use' : 'end_turn')
  return { type: 'message', id: 'msg', role: 'assistant', content: parts.map(blockOf), stop_reason, usage }
}

/** A hash of all that comes before a reply. Cache marks are no part of it. */
function sign({ system, tools, messages }) {
  const prefix = JSON.stringify([system, tools, messages], (key, value) =>
    key === 'cache_control' ? undefined : value,
  )
  return createHash('sha256').update(prefix).digest('hex')
}

/** The newest models refuse thinking whose prefix has changed. */
function staleThinking(body) {
  const index = body.messages.findIndex(({ content }, at) =>
    content.some(
      ({ type, signature }) =>
        type === 'thinking' && signature !== sign({ ...body, messages: body.messages.slice(0, at) }),
    ),
  )
  if (index >= 0)
    return `messages.${index}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`
}

export const anthropic = {
  sign,
  staleThinking,
  model: (baseURL, fetch) => createAnthropic({ baseURL, fetch, apiKey: 'dummy' })('claude-sonnet-4-5'),
  whole,
  pieces: ({ parts }) => [
    { type: 'message_start', message: { id: 'msg', role: 'assistant', usage } },
    ...parts.map(blockOf).flatMap((block, index) => {
      const empty = { ...block, ...('text' in block && { text: '' }), ...('input' in block && { input: {} }) }
      return [
        { type: 'content_block_start', index, content_block: empty },
        ...deltasOf(block).map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]
    }),
  ],
  ending: (reply) => [
    { type: 'message_delta', delta: { stop_reason: whole(reply).stop_reason }, usage },
    { type: 'message_stop' },
  ],
  overloaded: { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } },
  tooLong: 'prompt is too long: 210000 tokens > 200000 maximum',

  *faults({ messages, tools = [] }) {
    const blocks = messages.flatMap(({ content }) => content)
    const inner = blocks.flatMap((it) =>
      it.type === 'tool_result' && Array.isArray(it.content) ? it.content : [],
    )
    const calls = blocks.filter(({ type }) => type === 'tool_use')
    for (const { name } of [...tools, ...calls])
      if (!/^[\w-]{1,128}$/.test(name)) yield `bad tool name ${name}`
    for (const { id, input } of calls) {
      if (!/^[\w-]+$/.test(id)) yield `bad call id ${id}`
      if (input?.constructor !== Object) yield 'the input of a call must be a dictionary'
    }
    if (new Set(calls.map(({ id }) => id)).size < calls.length) yield 'call ids must be unique'
    for (const { type, text, is_error, content } of [...blocks, ...inner]) {
      if (type === 'text' && !text.trim()) yield 'a text block must contain non-whitespace text'
      if (is_error && content.length === 0) yield 'the content of an error cannot be empty'
    }
    for (const [index, { role, content }] of messages.entries()) {
      const idsOf = (list, wanted) =>
        list.filter(({ type }) => type === wanted).map((it) => it.id ?? it.tool_use_id)
      const next = messages[index + 1]?.content ?? []
      if (content.length === 0) yield 'a message cannot be empty'
      if (content.at(-1)?.type === 'thinking') yield 'the final block cannot be thinking'
      if (role !== 'assistant') continue
      const owed = idsOf(content, 'tool_use')
      if (String(owed) !== String(idsOf(next.slice(0, owed.length), 'tool_result')))
        yield 'a call has no result'
      const [searches, found] = [idsOf(content, 'server_tool_use'), idsOf(content, 'web_search_tool_result')]
      if (next.length > 0 && String(searches) !== String(found))
        yield 'a server call and its result are apart'
    }
  },
}
