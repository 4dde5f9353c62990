// What passes between a workflow's job and its worker thread.
import { splitLines } from '../../text/split-lines.js'

export interface ThreadSettings {
  body: string
  /** JSON. */
  args: string
  maxAgents: number
  maxConcurrentAgents: number
  maxMemoryMb: number
  maxBusyMs: number
}

export interface WorkerData extends Omit<ThreadSettings, 'maxMemoryMb' | 'maxBusyMs'> {
  /** One counter: the messages that have yet to be written to the job. */
  backlog: Int32Array
  /** One counter: it is 0 until the script begins, and rises for as long as the script yields. */
  turns: Int32Array
}

export type FromWorker =
  | { type: 'phase'; title: string }
  | { type: 'log'; message: string }
  | { type: 'agent'; call: number; prompt: string; label: string; validates: boolean }
  | { type: 'verdict'; call: number; fault: string | undefined }
  | { type: 'returned'; json: string }
  | { type: 'out-of-memory' }
  | { type: 'fatal'; message: string }

export type ToWorker =
  | { type: 'validate'; call: number; answer: string }
  | { type: 'answer'; call: number; answer: string | null }
  | { type: 'cancel' }

export const encode = (message: ThreadSettings | ToWorker | FromWorker): string =>
  `${JSON.stringify(message)}\n`

/** Takes the bytes of encoded messages, however they are divided. */
export function decode(receive: (message: never) => void): (bytes: Uint8Array) => void {
  return splitLines((line) => receive(JSON.parse(line) as never))
}
