import {
  McpServer,
  type CallToolResult,
  type InputRequiredResult,
  type StandardSchemaWithJSON,
} from '@modelcontextprotocol/server'
import { manifest } from '../../package/manifest.js'
import { messageOf } from '../../text/wording.js'
import type { JobTool, JobTools, JobToolsOptions } from '../tools/index.js'
import { call, callerOf } from './call.js'
import type { CallMeta } from './client.js'
import type { Conversation } from './conversation.js'
import type { DroppedResults } from './dropped-results.js'

const { name, version } = manifest

/** What the servers of one connection share. */
export interface Served {
  instructions: string
  /** Every conversation's tools look the same. */
  tools: JobTools['tools']
  dropped: DroppedResults
  options: Pick<JobToolsOptions, 'cwd' | 'sandbox'>
  conversationOf(this: void, meta: CallMeta): Conversation
}

/** A server for one connection. The SDK may ask for a second while it finds out which protocol the client speaks. */
export function createServer({ instructions, tools, dropped, conversationOf, options }: Served): McpServer {
  const server = new McpServer({ name, version }, { instructions })
  for (const [toolName, tool] of Object.entries<JobTool>(tools)) {
    const { description, effect } = tool
    const annotations = {
      readOnlyHint: effect === 'reads',
      openWorldHint: effect === 'runs' || effect === 'delegates',
    }
    server.registerTool(
      toolName,
      { description, annotations, inputSchema: advertisedOnly(tool) },
      async (input, { mcpReq }): Promise<CallToolResult | InputRequiredResult> => {
        const { id, signal, _meta = {} } = mcpReq
        const conversation = conversationOf(_meta)
        const itsTools: Record<string, JobTool> = conversation.tools.tools
        const outcome = await call(itsTools[toolName]!, input, callerOf(server, mcpReq, options)).catch(
          (error: unknown) => ({ text: messageOf(error), isError: true }),
        )
        if (!('isError' in outcome)) return outcome.asking
        const { text, isError } = outcome
        const news = signal.aborted ? [] : conversation.takeNews()
        // An answer may hold output or an ending that counts as told. A list can be had again, and fresher.
        const spent =
          isError || toolName === 'job_list'
            ? []
            : [`Your cancelled call of ${toolName} had answered:\n${text}`]
        dropped.answered(id, () => conversation.owed.push(...spent, ...news))
        // Text only: given `structuredContent` too, Codex and Claude Code show the model that and drop the text.
        return {
          content: [text, ...news].map((block) => ({ type: 'text', text: block })),
          ...(isError && { isError }),
        }
      },
    )
  }
  return server
}

/** Leaves validation to the tool, so that the refusal of a wrong argument is ours and can carry notices. */
function advertisedOnly({ jsonSchema }: JobTool): StandardSchemaWithJSON {
  const convert = () => jsonSchema
  return {
    '~standard': {
      version: 1,
      vendor: name,
      validate: (value) => ({ value }),
      jsonSchema: { input: convert, output: convert },
    },
  }
}
