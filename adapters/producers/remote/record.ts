import type { JobOutcome } from '../../../actors/index.js'
import type { Orders } from './orders.js'
import { postponed } from './script.js'
import type { Server } from './server.js'
import type { SilenceLimits } from './settings.js'

/** Whether a store has the job: it has not, it has, an earlier host stored it, or its host has shut down. */
export type Hold = '' | 'stored' | 'resumed' | 'left'

/** Some of a job's output. */
export type Piece = [offset: number, bytes: Uint8Array]

export interface Progress {
  pieces: Piece[]
  /** Present once the job has ended and no output is left to fetch. */
  ending?: { outcome: JobOutcome; msAgo: number; wasClaimed: boolean }
}

type PollReply = [pieces: Buffer[], outcome?: Buffer, endedMsAgo?: number, wasClaimed?: number] | null

/** One job's record on the server. Each method that changes it is a step of the script, and is safe to repeat. */
export class JobRecord {
  constructor(
    private readonly server: Server,
    private readonly token: string,
  ) {}

  async create(orders: Orders & SilenceLimits, timeoutMs: number | undefined): Promise<void> {
    const values = [JSON.stringify(orders), orders.lostAfterMs, orders.maxPauseMs, timeoutMs ?? '']
    await this.server.step('create', this.token, ...values)
  }

  /** Fetches the output after `offset`. Gives `undefined` if the server has no such record. */
  async poll(offset: number, hold: Hold, stopReason: string): Promise<Progress | undefined> {
    const reply = (await this.server.step('poll', this.token, offset, hold, stopReason)) as PollReply
    if (!reply) return undefined
    const [packed, outcome, msAgo = 0, wasClaimed] = reply
    const pieces = packed.map(unpack)
    if (!outcome) return { pieces }
    const ending = { outcome: JSON.parse(String(outcome)) as JobOutcome, msAgo, wasClaimed: wasClaimed === 1 }
    return { pieces, ending }
  }

  /** Gives `undefined` if the job has ended or has another claim, and `postponed` while its host is silent. */
  async claim(claimId: string): Promise<Orders | typeof postponed | undefined> {
    const reply = ((await this.server.step('claim', this.token, claimId)) as Buffer | null)?.toString()
    return reply === undefined || reply === postponed ? reply : (JSON.parse(reply) as Orders)
  }

  /** Sends output, and finally the outcome. Gives `undefined` if the job has already been reported lost. */
  async report(
    claimId: string,
    maxLogBytes: number,
    pieces: Piece[],
    outcome?: JobOutcome,
  ): Promise<{ stopReason: string } | undefined> {
    const values = [claimId, maxLogBytes, outcome ? JSON.stringify(outcome) : '', ...pieces.map(pack)]
    const reply = (await this.server.step('report', this.token, ...values)) as Buffer | null
    return reply ? { stopReason: reply.toString() } : undefined
  }

  /** A job without a record can neither start nor go on. */
  async delete(): Promise<void> {
    await this.server.deleteKeysOf(this.token)
  }
}

/** On the server a piece begins with the offset of its end, which also makes it unique. */
function pack([offset, bytes]: Piece): Buffer {
  return Buffer.concat([Buffer.from(`${offset + bytes.length}:`), bytes])
}

function unpack(packed: Buffer): Piece {
  const colon = packed.indexOf(':')
  const bytes = packed.subarray(colon + 1)
  return [Number(packed.toString('ascii', 0, colon)) - bytes.length, bytes]
}
