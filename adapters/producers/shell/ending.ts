import type { JobOutcome } from '../../../actors/index.js'
import { describeExit, type TreeEnding } from '../../process/process-host.js'
import { messageOf } from '../../text/wording.js'

/** `killed` needs both a request and a command that was still running to receive it. */
export function outcomeOf(ending: TreeEnding, stopReason: string | undefined): JobOutcome {
  const { exitCode, signal, leaderStopped, forced, found, survivors } = ending
  const data = exitCode !== undefined ? { exitCode } : signal ? { signal } : {}
  const orphans = `could not stop pid ${survivors.slice(0, 5).join(', ')}; work may be orphaned`

  if (stopReason !== undefined && leaderStopped) {
    if (survivors.length > 0) return { status: 'failed', detail: `${stopReason}; ${orphans}`, data }
    return { status: 'killed', detail: forced ? `${stopReason}; forced with SIGKILL` : stopReason, data }
  }
  const exit = describeExit(ending)
  const after = survivors.length > 0 ? orphans : leftovers(found)
  return { status: signal ? 'failed' : 'completed', detail: after ? `${exit}; ${after}` : exit, data }
}

export function unstarted(error: unknown): JobOutcome {
  return { status: 'failed', detail: `could not start: ${messageOf(error)}` }
}

function leftovers(names: string[]): string | undefined {
  if (names.length === 0) return undefined
  const known = [...new Set(names)].filter(Boolean).slice(0, 5).join(', ')
  if (!known) return 'stopped leftover processes'
  return `stopped ${names.length} leftover ${names.length === 1 ? 'process' : 'processes'} (${known})`
}
