// OpenAI's Responses and Chat Completions APIs: how they word a reply, and what they refuse.
import { createOpenAI } from '@ai-sdk/openai'

const provider = (baseURL) => createOpenAI({ baseURL, apiKey: 'dummy' })
const overload = { type: 'server_error', code: 'server_is_overloaded', message: 'Overloaded' }

function* callFaults(names, callIds, resultIds) {
  for (const name of names) if (!/^[\w-]{1,64}$/.test(name)) yield `bad tool name ${name}`
  if (String(callIds) !== String(resultIds)) yield 'a call has no result'
}

function itemOf({ text, reasoning, id, name, input }) {
  if (reasoning)
    return { type: 'reasoning', id: `rs_${id}`, summary: [{ type: 'summary_text', text: reasoning }] }
  if (name) {
    const call = { call_id: id, name, arguments: JSON.stringify(input) }
    return { type: 'function_call', id: `fc_${id}`, status: 'completed', ...call }
  }
  const content = [{ type: 'output_text', text, annotations: [] }]
  return { type: 'message', role: 'assistant', id: `msg_${id}`, content }
}

const responseOf = ({ parts, stop }) => ({
  id: 'resp',
  created_at: 1,
  model: 'gpt-5',
  output: parts.map(itemOf),
  incomplete_details: stop && { reason: { length: 'max_output_tokens', filter: 'content_filter' }[stop] },
  usage: { input_tokens: 1, output_tokens: 1 },
})

export const responses = {
  model: (baseURL) => provider(baseURL).responses('gpt-5'),
  whole: responseOf,
  pieces: ({ parts }) => [
    { type: 'response.created', response: responseOf({ parts: [] }) },
    ...parts.map(itemOf).flatMap((item, output_index) => [
      { type: 'response.output_item.added', output_index, item },
      ...(item.content ?? []).map(({ text }) => ({
        type: 'response.output_text.delta',
        item_id: item.id,
        output_index,
        delta: text,
      })),
      ...(item.summary ?? []).map(({ text }) => ({
        type: 'response.reasoning_summary_text.delta',
        item_id: item.id,
        output_index,
        summary_index: 0,
        delta: text,
      })),
      { type: 'response.output_item.done', output_index, item },
    ]),
  ],
  ending: (reply) => [
    { type: reply.stop ? 'response.incomplete' : 'response.completed', response: responseOf(reply) },
  ],
  overloaded: { type: 'error', sequence_number: 1, error: overload },
  tooLong: 'Your input exceeds the context window of this model. Please adjust your input and try again.',

  *faults({ input, tools = [] }) {
    const [calls, results] = ['function_call', 'function_call_output'].map((wanted) =>
      input.filter(({ type }) => type === wanted),
    )
    const names = [...tools, ...calls].map(({ name }) => name)
    yield* callFaults(names, ...[calls, results].map((list) => list.map(({ call_id }) => call_id)))
    for (const [index, { id }] of input.entries()) {
      const { role = 'assistant' } = input[index + 1] ?? { role: 'none' }
      if (id?.startsWith('rs_') && role !== 'assistant') yield 'reasoning lacks its following item'
    }
  },
}

function choiceOf({ parts, stop }) {
  const tool_calls = parts
    .filter(({ name }) => name)
    .map(({ id, name, input }, index) => {
      return { index, id, type: 'function', function: { name, arguments: JSON.stringify(input) } }
    })
  const usual = tool_calls.length > 0 ? 'tool_calls' : 'stop'
  return {
    index: 0,
    message: { role: 'assistant', content: parts.map(({ text }) => text).join(''), tool_calls },
    finish_reason: { length: 'length', filter: 'content_filter' }[stop] ?? usual,
  }
}

const usage = { prompt_tokens: 1, completion_tokens: 1 }

export const chat = {
  model: (baseURL) => provider(baseURL).chat('gpt-4o'),
  whole: (reply) => ({ choices: [choiceOf(reply)], usage }),
  pieces: (reply) => [{ choices: [{ index: 0, delta: choiceOf(reply).message }] }],
  ending: (reply) => [
    { choices: [{ index: 0, delta: {}, finish_reason: choiceOf(reply).finish_reason }], usage },
  ],
  overloaded: { error: overload },
  tooLong: "This model's maximum context length is 128000 tokens. However, your messages resulted in more.",

  *faults({ messages, tools = [] }) {
    const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls)
    yield* callFaults(
      [...tools, ...calls].map((it) => it.function.name),
      calls.map(({ id }) => id),
      messages.flatMap(({ tool_call_id }) => tool_call_id ?? []),
    )
    for (const [index, { role, content, tool_calls }] of messages.entries()) {
      if (role === 'assistant' && !content && !tool_calls) yield 'a message cannot be empty'
      if (role === 'tool' && messages[index - 1].role === 'user') yield 'a result must follow its call'
    }
  },
}
