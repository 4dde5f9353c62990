/** What Codex speaks. */
export const responsesApi = {
  latestResult: ({ input }) => textOf(input.findLast(({ type }) => type === 'function_call_output')?.output),

  news: ({ input }) => after(input, ({ type, role }) => role === 'assistant' || type === 'function_call'),

  events({ text, tool, input, server }, turn) {
    const item = tool
      ? {
          type: 'function_call',
          call_id: `call_${turn}`,
          name: tool,
          namespace: server && `mcp__${server}`,
          arguments: JSON.stringify(input),
        }
      : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }
    return [
      { type: 'response.output_item.done', item },
      { type: 'response.completed', response: { id: `response_${turn}` } },
    ]
  },
}

/** What Claude Code speaks. */
export const messagesApi = {
  latestResult: ({ messages }) =>
    textOf(
      messages.flatMap(({ content }) => content).findLast(({ type }) => type === 'tool_result')?.content,
    ),

  news: ({ messages }) => after(messages, ({ role }) => role === 'assistant'),

  events({ text, tool, input, server }, turn, { model }) {
    const name = server ? `mcp__${server}__${tool}` : tool
    const [block, delta] = tool
      ? [
          { type: 'tool_use', id: `toolu_${turn}`, name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        ]
      : [
          { type: 'text', text: '' },
          { type: 'text_delta', text },
        ]
    const usage = { input_tokens: 1, output_tokens: 1 }
    const message = { id: `message_${turn}`, type: 'message', role: 'assistant', model, content: [], usage }
    return [
      { type: 'message_start', message },
      { type: 'content_block_start', index: 0, content_block: block },
      { type: 'content_block_delta', index: 0, delta },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: tool ? 'tool_use' : 'end_turn' }, usage },
      { type: 'message_stop' },
    ]
  },
}

function textOf(content) {
  return Array.isArray(content) ? content.map(({ text }) => text).join('\n') : content
}

function after(items, isFromModel) {
  return JSON.stringify(items.slice(items.findLastIndex(isFromModel) + 1))
}
