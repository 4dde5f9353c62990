import { McpServer, type CallToolResult, type StandardSchemaWithJSON } from '@modelcontextprotocol/server'
import { manifest } from '../../manifest.js'
import { messageOf } from '../../text.js'
import type { JobTool, JobTools } from '../tools/index.js'

const { name, version } = manifest

const noticesRideAlong =
  'Notices of finished jobs arrive only with the result of your next call to any of these tools. ' +
  'If you have nothing else to do, call job_wait rather than ending your turn.'

/** A server for one connection. The SDK may ask for a second while it finds out which protocol the client speaks. */
export function createServer({ tools, guidance, notices }: JobTools, more = ''): McpServer {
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
      async (input, { mcpReq: { signal } }) => {
        const result = await call(tool, input, signal)
        // The client discards the result of a call that it cancelled, and a notice with it.
        const batch = signal.aborted ? undefined : notices.take()
        if (batch) result.content.push({ type: 'text', text: batch.text })
        return result
      },
    )
  }
  return server
}

/** Text only: given `structuredContent` too, Codex and Claude Code show the model that and drop the text. */
async function call(tool: JobTool, input: unknown, abortSignal: AbortSignal): Promise<CallToolResult> {
  try {
    const { text } = await tool.execute(input, { abortSignal })
    return { content: [{ type: 'text', text }] }
  } catch (error) {
    return { content: [{ type: 'text', text: messageOf(error) }], isError: true }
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
