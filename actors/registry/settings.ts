import type { RegistryOptions } from '../../machines/contract/options.js'
import type { JobStore } from '../../machines/contract/store.js'
import { rules } from '../../machines/validation.js'
import { contain, ignore, type Warn } from '../contain.js'
import { checked } from '../job-error.js'
import { checkedStore } from './journal.js'

export interface Settings {
  readonly slotLimit: number
  readonly finishedLimit: number
  readonly stopTimeoutMs: number
  readonly store: JobStore | undefined
  readonly warn: Warn
}

export function settingsFrom({
  maxConcurrentJobsPerOwner = 10,
  maxFinishedJobsPerOwner = 1000,
  stopTimeoutMs = 30_000,
  store,
  onWarning = (message) => console.warn(`xstate-jobs: ${message}`),
}: RegistryOptions): Settings {
  checked('onWarning', onWarning, rules.function)
  return {
    slotLimit: checked('maxConcurrentJobsPerOwner', maxConcurrentJobsPerOwner, rules.limit),
    finishedLimit: checked('maxFinishedJobsPerOwner', maxFinishedJobsPerOwner, rules.count),
    stopTimeoutMs: checked('stopTimeoutMs', stopTimeoutMs, rules.duration),
    store: store === undefined ? store : checkedStore(store),
    warn: (...warning) => contain(ignore, 'onWarning', () => onWarning(...warning)),
  }
}
