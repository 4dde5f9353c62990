import { McpServer, type CallToolResult, type StandardSchemaWithJSON } from '@modelcontextprotocol/server'
import { manifest } from '../../package/manifest.js'
import { messageOf } from '../../text/wording.js'
import type { JobTool, JobTools } from '../tools/index.js'
import type { DroppedResults } from './dropped-results.js'

const { name, version } = manifest

const noticesRideAlong =
  'Notices of finished jobs arrive only with the result of your next call to any of these tools. ' +
  'If you have nothing else to do, call job_wait rather than ending your turn.'

/** A server for one connection. The SDK may ask for a second while it finds out which protocol the client speaks. */
export function createServer(
  { tools, guidance, notices }: JobTools,
  dropped: DroppedResults,
  more = '',
): McpServer {
  const instructions = `${guidance} ${noticesRideAlong} ${more}`.trimEnd()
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
      async (input, { mcpReq: { id, signal } }): Promise<CallToolResult> => {
        const { text, isError } = await call(tool, input, signal)
        const news = signal.aborted ? [] : [...dropped.take(), notices.take()?.text ?? []].flat()
        // An answer may hold output or an ending that counts as told. A list can be had again, and fresher.
        const spent =
          isError || toolName === 'job_list'
            ? []
            : [`Your cancelled call of ${toolName} had answered:\n${text}`]
        dropped.answered(id, [...spent, ...news])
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

async function call(tool: JobTool, input: unknown, abortSignal: AbortSignal) {
  try {
    return { text: (await tool.execute(input, { abortSignal })).text, isError: false }
  } catch (error) {
    return { text: messageOf(error), isError: true }
  }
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
