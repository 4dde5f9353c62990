import type { Readable, Writable } from 'node:stream'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { createJobRegistry, type JobRegistry, type Owner } from '../../../actors/index.js'
import { string, withMethod } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { jobToolsSchema, registryField, toolFields } from '../tools/create-job-tools.js'
import { createJobTools, type JobToolsOptions } from '../tools/index.js'
import { DroppedResults } from './dropped-results.js'
import { createServer } from './server.js'
import { LineTransport } from './transport.js'

export interface McpOptions extends Omit<
  JobToolsOptions,
  'jobs' | 'owner' | 'wake' | 'delivery' | 'maxWakes' | 'promoteDelegations'
> {
  /** Disposed of when the connection closes. Default: a new registry. */
  jobs?: JobRegistry | undefined
  /** Added to what the server tells the model about itself. */
  instructions?: string | undefined
  /** Default: this process's. Nothing else may write to `stdout`. */
  stdin?: Readable | undefined
  stdout?: Writable | undefined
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

export interface McpSession {
  readonly jobs: JobRegistry
  /** The connection. The model reaches the jobs that a program starts for it, and hears of their endings. */
  readonly owner: Owner
  /** The names of this process's variables that commands do not get, for the host to show to its user. */
  readonly withheld: readonly string[]
  /** Resolves when the connection has closed and every job has gone. */
  readonly closed: Promise<void>
  close(this: void): Promise<void>
}

/** Many clients give up on a call at 60 s. */
const defaultMaxWaitMs = 50_000

/** Serves the job tools over stdio, to clients of the current protocol and of the 2025 ones. */
export function serveMcp(options: McpOptions = {}): McpSession {
  mcpSchema.check(options)
  const {
    jobs = createJobRegistry(),
    stdin = process.stdin,
    stdout = process.stdout,
    maxWaitMs = defaultMaxWaitMs,
  } = options
  const owner = jobs.createOwner('mcp')
  const tools = createJobTools({
    ...jobToolsSchema.pick({ ...options, jobs, owner }),
    maxWaitMs,
    delivery: 'quiet',
    promoteDelegations: true,
  })

  const dropped = new DroppedResults()
  const transport = new LineTransport(stdin, stdout, (id) => dropped.cancelled(id))
  const connection = serveStdio(() => createServer(tools, dropped, options.instructions), {
    transport,
    onerror: warn,
  })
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
