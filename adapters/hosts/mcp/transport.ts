import type { Readable, Writable } from 'node:stream'
import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  parseJSONRPCMessage,
  ProtocolErrorCode,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  type Transport,
} from '@modelcontextprotocol/server'
import { attempt } from '../../flow/attempt.js'
import { Batches } from './batches.js'
import { boundedLines, idIn, type Edges } from './lines.js'

const largestMessageMib = 10
const lastRevisionWithBatches = '2025-03-26'

/** JSON-RPC in lines. The SDK's own stdio transport ignores a batch, and closes at a message that is too large. */
export class LineTransport implements Transport {
  onclose?: (() => void) | undefined
  onerror?: ((error: Error) => void) | undefined
  onmessage?: ((message: JSONRPCMessage) => void) | undefined
  readonly #batches = new Batches((replies) => void this.#write(replies))
  #allowsBatches = false
  #closed = false

  /** `onCancel` also hears of a request that has been answered, which the SDK ignores. */
  constructor(
    readonly stdin: Readable,
    readonly stdout: Writable,
    readonly onCancel: (id: RequestId) => void,
  ) {}

  async start(): Promise<void> {
    const close = (): void => void this.close()
    if (this.stdin.readableEnded || this.stdin.destroyed) setImmediate(close)
    this.stdin.on('data', this.#onData).on('end', close).on('close', close)
    for (const stream of [this.stdin, this.stdout]) {
      stream.on('error', (error: Error) => {
        if (!this.#closed) this.onerror?.(error)
        close()
      })
    }
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const repliesTo = 'method' in message ? undefined : message.id
    if (repliesTo === undefined || !this.#batches.take(repliesTo, message)) await this.#write(message)
  }

  async close(): Promise<void> {
    if (this.#closed) return
    this.#closed = true
    if (this.stdin.off('data', this.#onData).listenerCount('data') === 0) this.stdin.pause()
    this.onclose?.()
  }

  readonly #onData = boundedLines(largestMessageMib * 2 ** 20, (line) => {
    if (typeof line !== 'string') return this.#refuseOversized(line)
    const json = attempt((): unknown => JSON.parse(line.trim()))
    const message = messageFrom(json)
    if (message) this.#receive(message)
    else if (Array.isArray(json)) this.#receiveBatch(json.map(messageFrom))
    else if (json !== undefined) this.onerror?.(new Error('skipped a line that is not a JSON-RPC message'))
  })

  #receive(message: JSONRPCMessage): void {
    if (isInitialize(message)) {
      this.#allowsBatches = String(message.params?.['protocolVersion']) <= lastRevisionWithBatches
    } else if (isJSONRPCNotification(message) && message.method === 'notifications/cancelled') {
      const id = message.params?.['requestId'] as RequestId
      this.#batches.cancel(id)
      this.onCancel(id)
    }
    this.onmessage?.(message)
  }

  #receiveBatch(members: (JSONRPCMessage | undefined)[]): void {
    if (!this.#allowsBatches) {
      const why = `a batch needs a connection initialized with revision ${lastRevisionWithBatches}; send each message alone`
      this.onerror?.(new Error(`skipped a line: ${why}`))
      for (const { id } of members.filter(isJSONRPCRequest)) void this.#write(refusal(id, why))
      return
    }
    if (members.length === 0) return void this.#write(refusal(null, 'the batch is empty'))
    const served: JSONRPCMessage[] = []
    const refusals: object[] = []
    for (const member of members) {
      if (!member) refusals.push(refusal(null, 'this member of the batch is not a JSON-RPC message'))
      else if (isInitialize(member)) refusals.push(refusal(member.id, 'initialize cannot be in a batch'))
      else served.push(member)
    }
    this.#batches.open(
      served.filter(isJSONRPCRequest).map(({ id }) => id),
      refusals,
    )
    for (const message of served) this.#receive(message)
  }

  #refuseOversized(edges: Edges): void {
    const why = `the message is over ${largestMessageMib} MiB, and nothing was done; send it in smaller parts`
    this.onerror?.(new Error(why))
    void this.#write(refusal(attempt((): unknown => JSON.parse(idIn(edges) ?? '')) ?? null, why))
  }

  /** A write that fails closes the connection, through the stream's `error`. */
  async #write(json: object): Promise<void> {
    if (!this.#closed) await new Promise((resolve) => this.stdout.write(`${JSON.stringify(json)}\n`, resolve))
  }
}

const messageFrom = (json: unknown): JSONRPCMessage | undefined => attempt(() => parseJSONRPCMessage(json))

function isInitialize(message: JSONRPCMessage): message is JSONRPCRequest & { method: 'initialize' } {
  return isJSONRPCRequest(message) && message.method === 'initialize'
}

function refusal(id: unknown, message: string): object {
  return { jsonrpc: '2.0', id, error: { code: ProtocolErrorCode.InvalidRequest, message } }
}
