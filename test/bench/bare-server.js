// The least that the SDK needs to offer `bash`, for start-up.js to compare with.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import * as z from 'zod'

serveStdio(() => {
  const server = new McpServer({ name: 'bare', version: '1' })
  server.registerTool('bash', { inputSchema: z.object({ command: z.string() }) }, async ({ command }) => {
    const { stdout } = await promisify(execFile)('bash', ['-c', command])
    return { content: [{ type: 'text', text: stdout }] }
  })
  return server
})
