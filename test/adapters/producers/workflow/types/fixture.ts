import type { JobKind } from 'xstate-jobs'
import 'xstate-jobs/workflow'

export const kinds: JobKind[] = ['workflow', 'subagent', 'bash']
// @ts-expect-error The kinds stay a closed set.
export const unknownKind: JobKind = 'workflows'
