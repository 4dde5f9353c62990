import type { JobId, JobOutcome } from '../../../actors/index.js'
import type { Leftovers } from '../../process/leftovers.js'
import { describeExit, type TreeEnding } from '../../process/process-host.js'
import { messageOf } from '../../text/wording.js'

/** `killed` needs both a request and a command that was still running to receive it. */
export function outcomeOf(ending: TreeEnding, stopReason: string | undefined, hadCtrlC = false): JobOutcome {
  const { exitCode, signal, commandStopped, found, survivors } = ending
  const data = exitCode !== undefined ? { exitCode } : signal ? { signal } : {}
  if (stopReason !== undefined && commandStopped) return { ...stopped(ending, stopReason), data }
  if (hadCtrlC && signal === 'SIGINT') return { ...stopped(ending, 'interrupted with Ctrl-C'), data }
  const exit = describeExit(ending)
  const after = survivors.length > 0 ? orphans(survivors) : found.length > 0 && stoppedLeftovers(found)
  return { status: signal ? 'failed' : 'completed', detail: after ? `${exit}; ${after}` : exit, data }
}

export function unstarted(error: unknown): JobOutcome {
  return { status: 'failed', detail: `could not start: ${messageOf(error)}` }
}

export function exitedWith(exitCode: number): JobOutcome {
  return { status: 'completed', detail: `exit code: ${exitCode}`, data: { exitCode } }
}

/** For a command whose leftovers go on as that job. Its id follows the exit code, where no cut of the detail reaches. */
export function withHeir(outcome: JobOutcome, { exitCode, names }: Leftovers, id: JobId): JobOutcome {
  const [exit, ...rest] = outcome.detail!.split('; ')
  const detail = [exit, `left ${counted(names)} running as job ${id}`, ...rest].join('; ')
  return { ...outcome, detail, data: { ...(outcome.data as object), exitCode, leftoverJobId: id } }
}

/** Their parent has gone, and only a parent learns an exit code. */
export function outcomeOfLeftovers(ending: TreeEnding, stopReason: string | undefined): JobOutcome {
  if (stopReason !== undefined && ending.found.length > 0) return stopped(ending, stopReason)
  return { status: 'completed', detail: 'its processes have ended; their exit codes are unknown' }
}

export function stoppedLeftovers(names: string[]): string {
  return `stopped ${counted(names, 'leftover ')}`
}

function stopped({ forced, survivors }: TreeEnding, reason: string): JobOutcome {
  if (survivors.length > 0) return { status: 'failed', detail: `${reason}; ${orphans(survivors)}` }
  return { status: 'killed', detail: forced ? `${reason}; forced with SIGKILL` : reason }
}

function orphans(pids: number[]): string {
  return `could not stop pid ${pids.slice(0, 5).join(', ')}; work may be orphaned`
}

function counted(names: string[], adjective = ''): string {
  const known = [...new Set(names)].filter(Boolean).slice(0, 5).join(', ')
  if (!known) return `${adjective}processes`
  return `${names.length} ${adjective}${names.length === 1 ? 'process' : 'processes'} (${known})`
}
