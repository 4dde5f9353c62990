import type { RegistryOptions } from '../../machines/contract/options.js'
import { rules } from '../../machines/validation.js'
import { callSafely, ignore, type Warn } from '../call-safely.js'
import { checked } from '../job-error.js'

export interface Settings {
  readonly slotLimit: number
  readonly finishedLimit: number
  readonly stopTimeoutMs: number
  readonly inspectLabels: boolean
  readonly warn: Warn
}

export function settingsFrom({
  maxConcurrentJobsPerOwner = 10,
  maxFinishedJobsPerOwner = 1000,
  stopTimeoutMs = 30_000,
  inspectLabels = false,
  onWarning = (message) => console.warn(`xstate-jobs: ${message}`),
}: Omit<RegistryOptions, 'store'>): Settings {
  checked('onWarning', onWarning, rules.function)
  return {
    slotLimit: checked('maxConcurrentJobsPerOwner', maxConcurrentJobsPerOwner, rules.limit),
    finishedLimit: checked('maxFinishedJobsPerOwner', maxFinishedJobsPerOwner, rules.count),
    stopTimeoutMs: checked('stopTimeoutMs', stopTimeoutMs, rules.duration),
    inspectLabels: checked('inspectLabels', inspectLabels, rules.flag),
    warn: (...warning) => callSafely(ignore, 'onWarning', () => onWarning(...warning)),
  }
}
