import type { Placed } from '../../sandbox/options.js'
import type { Runnable } from '../shell/options.js'

/** Raise this when an older worker would misread the orders. That worker then refuses the job. */
export const ordersVersion = 3

/** What a worker is told to run. */
export interface Orders extends Runnable {
  version: number
  captureStdout?: boolean | undefined
  maxStdoutBytes?: number | undefined
  cwd: string | undefined
  /** `null` removes a variable. */
  env: Record<string, string | null>
  maskEnv?: readonly string[] | undefined
  sandbox?: Placed | undefined
  graceMs: number | undefined
  maxLogBytes: number
  lostAfterMs: number
  /** Absent from a job that 0.1.0 stored. */
  maxPauseMs?: number
}
