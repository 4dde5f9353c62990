// Only compiled: the agent's source and its public types, beside ai 7.
import { createAnthropic } from '@ai-sdk/anthropic'
import type { MCPClient } from '@ai-sdk/mcp'
import { createOpenAI } from '@ai-sdk/openai'
import { tool } from 'ai'
import * as z from 'zod'
import type { JobRegistry } from '../../../../../actors/index.js'
import { agentTool, createAgent } from '../../../../../adapters/hosts/agent/index.js'

declare const jobs: JobRegistry
declare const client: MCPClient

const anthropic = createAnthropic()
const weather = tool({
  inputSchema: z.object({ city: z.string() }),
  execute: ({ city }) => `Rain in ${city}`,
})

createAgent({ model: createOpenAI()('a-model'), jobs, tools: await client.tools() })
createAgent({
  model: anthropic('a-model'),
  jobs,
  tools: { weather: { ...weather, effect: 'reads' } },
  settings: { maxRetries: 1, maxOutputTokens: 100, providerOptions: { anthropic: { sendReasoning: true } } },
})
// @ts-expect-error A name is no model.
createAgent({ model: 'a-model', jobs })

const count = agentTool({
  inputSchema: z.object({ n: z.number() }),
  execute: ({ n }, { owner }) => n + owner.id.length,
})
createAgent({
  model: anthropic('a-model'),
  jobs,
  tools: { count },
  plugins: [{ name: 'p', setup: (add) => add.tool('weather', weather) }],
})
