import type { Readable, Writable } from 'node:stream'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { createJobRegistry, type JobRegistry, type Owner } from '../../../actors/index.js'
import { string, withMethod } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { jobToolsSchema, registryField, toolFields } from '../tools/create-job-tools.js'
import type { JobToolsOptions } from '../tools/index.js'
import { anyClient, type Client } from './client.js'
import { ownerIdOf } from './conversation.js'
import { Conversations } from './conversations.js'
import { DroppedResults } from './dropped-results.js'
import { createServer } from './server.js'
import { LineTransport } from './transport.js'

/** The options of `serveMcp`. */
export interface McpOptions extends Omit<
  JobToolsOptions,
  'jobs' | 'owner' | 'wake' | 'delivery' | 'maxWakes' | 'promoteDelegations'
> {
  /** The registry. It is disposed of when the connection closes, even if it is yours. Default: a new one. */
  jobs?: JobRegistry | undefined
  /** Text to add to what the server tells the model about itself. */
  instructions?: string | undefined
  /** The stream from which requests are read. Default: `process.stdin`. */
  stdin?: Readable | undefined
  /** The stream to which answers are written. Nothing else may write to it. Default: `process.stdout`. */
  stdout?: Writable | undefined
  /** The longest wait that the model can ask for. Default: 50,000, since many clients give up on a call at 60 s. */
  maxWaitMs?: number | undefined
}

export const mcpSchema = schemaOf<McpOptions>({
  ...toolFields,
  ...optional({
    jobs: registryField,
    instructions: string,
    stdin: withMethod('read', 'a readable stream'),
    stdout: withMethod('write', 'a writable stream'),
  }),
})

/** What `serveMcp` returns. */
export interface McpSession {
  /** The registry that holds every conversation's jobs. */
  readonly jobs: JobRegistry
  /**
   * The owner of the first conversation to call a tool. Its model can reach a job that you start with this owner,
   * and hears of its ending.
   */
  readonly owner: Owner
  /** The names of this process's variables that commands do not get, for the host to show to its user. */
  readonly withheld: readonly string[]
  /** Resolves when the connection has closed and every job has gone. */
  readonly closed: Promise<void>
  /** Closes the connection, and resolves when `closed` does. */
  close(this: void): Promise<void>
}

/** Serves the job tools over stdio, to clients of the current protocol and of the 2025 ones. */
export function serveMcp(options: McpOptions = {}): McpSession {
  return serveClient(anyClient, options)
}

export function serveClient(client: Client, options: McpOptions): McpSession {
  mcpSchema.check(options)
  const {
    jobs = createJobRegistry(),
    stdin = process.stdin,
    stdout = process.stdout,
    maxWaitMs = client.maxWaitMs,
  } = options
  const owner = jobs.createOwner(ownerIdOf())
  const conversations = new Conversations({
    ...jobToolsSchema.pick({ ...options, jobs, owner }),
    maxWaitMs,
    promoteDelegations: true,
  })
  const { tools } = conversations.first
  const served = {
    instructions: [tools.guidance, client.howNoticesCome, options.instructions].join(' ').trimEnd(),
    tools: tools.tools,
    dropped: new DroppedResults(),
    options,
    conversationOf: client.join(conversations),
  }

  const transport = new LineTransport(stdin, stdout, (id) => served.dropped.cancelled(id))
  const connection = serveStdio(() => createServer(served), { transport, onerror: warn })
  const closed = new Promise<void>((resolve) => {
    const closeServer = transport.onclose
    transport.onclose = () => {
      closeServer?.()
      resolve(jobs.dispose())
    }
  })
  return { jobs, owner, withheld: tools.withheld, closed, close: () => connection.close().then(() => closed) }
}

function warn({ message }: Error): void {
  console.warn(`xstate-jobs: ${message}`)
}
