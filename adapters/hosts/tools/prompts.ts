// Jobs that wait for input. The system says which those are, and what a job has printed is never taken for a sign.
import { setTimeout as sleep } from 'node:timers/promises'
import { attempt } from '../../flow/attempt.js'
import { InputProbe, type InputUse } from '../../process/input-probe.js'
import { followEachJob, sourceOf, type ToolContext } from './context.js'
import { pollMs, quietMs } from './quiet.js'
import { isFullScreen } from './screen.js'
import { extentOf, startOfLastLines } from './shown.js'
import { duration } from './wording.js'

/** A notice comes later than a wait would answer, so that one which is in progress gets there first. */
export const quietForMs = { reply: 250, wait: 1000, notice: 2000, noticeOfQuiet: 10_000 }

/** The longer a job has been quiet, the less often it is looked at. */
const longestPollMs = 5000

function inputUse(context: ToolContext, id: string): InputUse {
  const { jobs, owner, memory } = context
  const { kind } = jobs.get(id, owner)
  if (kind !== 'bash' || !jobs.takesInput(id, owner)) return 'not-reading'
  const remembered = memory.of(id)
  remembered.probe ??= new InputProbe(() => jobs.pidOf(id, owner))
  return remembered.probe.look()
}

/** Whether the job has been quiet for this long, and is blocked reading its input. */
export function isWaiting(context: ToolContext, id: string, leastQuietMs = quietForMs.reply): boolean {
  // Until the job has printed something since, its last input may still be on the way to it.
  const hasReplied = extentOf({ ...context, id }).size !== context.memory.of(id).answeredTo
  const least = hasReplied ? leastQuietMs : Math.max(leastQuietMs, quietForMs.notice)
  return quietMs(context, id) >= least && inputUse(context, id) === 'waiting'
}

/** Whether it holds at two looks in a row. What the job printed just before the first has arrived by the second. */
export async function stays(holds: () => boolean, signal: AbortSignal): Promise<boolean> {
  if (!holds()) return false
  await sleep(pollMs, undefined, { signal })
  return holds()
}

/** Whether the model has neither been told that the job waits, nor seen the unfinished line at which it does. */
function isNews(context: ToolContext, id: string): boolean {
  const source = sourceOf(context, id)
  const { size } = extentOf(source)
  const { toldOfPrompt, repliedAt } = context.memory.of(id)
  const hasSeenPrompt = startOfLastLines(source, 0) < size && source.shown.endFrom(size - 1) >= size
  return !toldOfPrompt && repliedAt !== size && !hasSeenPrompt
}

/**
 * Whether the job has long been quiet where the system cannot say if it waits. Servers and watchers go quiet after a
 * whole line, and that is not worth a notice.
 */
function isQuietInDoubt(context: ToolContext, id: string): boolean {
  if (!isLongQuiet(context, id)) return false
  const source = sourceOf(context, id)
  const { size } = extentOf(source)
  if (size === 0) return inputUse(context, id) === 'unknown'
  return startOfLastLines(source, 0) < size && isInDoubt(context, id)
}

/** Whether the job has long been quiet, and the model has not been told so. */
function isLongQuiet(context: ToolContext, id: string): boolean {
  return !context.memory.of(id).toldOfQuiet && quietMs(context, id) >= quietForMs.noticeOfQuiet
}

function isInDoubt(context: ToolContext, id: string): boolean {
  return ['unknown', 'listening'].includes(inputUse(context, id))
}

/** Resolves with true once the condition holds, or with false once the job takes no more input. */
async function until(context: ToolContext, id: string, holds: () => boolean, signal: AbortSignal) {
  while (context.jobs.takesInput(id, context.owner)) {
    if (await stays(holds, signal)) return true
    const ms = Math.min(Math.max(quietForMs.reply, quietMs(context, id) / 4), longestPollMs)
    await sleep(ms, undefined, { signal, ref: false })
  }
  return false
}

/**
 * For a wait, which a prompt cuts short only once. One that awaits a line or a port goes on past a prompt that the
 * model has seen, as at a REPL. It never resolves if there is no prompt.
 */
export function firstPrompt(context: ToolContext, ids: string[], awaitsMore: boolean, signal: AbortSignal) {
  return new Promise<{ promptIn: string }>((resolve) => {
    for (const id of ids) {
      const counts = () => (awaitsMore ? isNews(context, id) : !context.memory.of(id).toldOfPrompt)
      const holds = () => counts() && isWaiting(context, id, quietForMs.wait)
      until(context, id, holds, signal).then(
        (isThere) => isThere && resolve({ promptIn: id }),
        // The wait that this runs beside learns of the abort itself.
        () => {},
      )
    }
  })
}

/** What a model can do about a job that waits. */
export function remedyFor(context: ToolContext, id: string): string {
  if (!context.jobs.get(id, context.owner).terminal) {
    return 'job_input types into it; if it should read nothing, run it again with stdin: false'
  }
  const isScreen = isFullScreen({ ...context, id })
  return `job_input types into it${isScreen ? ', and job_output with screen: true shows it' : ''}`
}

/** A line for each job that waits for input. No notice follows for these. */
export function tellOfPrompts(context: ToolContext, ids: string[]): string[] {
  const waiting = ids.filter((id) => isWaiting(context, id))
  for (const id of waiting) context.memory.of(id).toldOfPrompt = true
  return waiting.map((id) => `(${id} is waiting for input; ${remedyFor(context, id)})`)
}

/**
 * For a wait that has timed out, a line for each job that may be stuck reading a stdin which nobody writes to. Its
 * output is no sign either way, so this is said once, and only to a model that is already waiting in vain.
 */
export function tellOfOpenStdin(context: ToolContext, ids: string[]): string[] {
  const { jobs, owner, memory } = context
  const doubtful = ids.filter(
    (id) => !jobs.get(id, owner).terminal && isLongQuiet(context, id) && isInDoubt(context, id),
  )
  for (const id of doubtful) memory.of(id).toldOfQuiet = true
  return doubtful.map(
    (id) =>
      `(${id} has been quiet for ${duration(quietMs(context, id))}, and its stdin is open; ${remedyFor(context, id)})`,
  )
}

/** Whether the model is owed a notice that the job waits for input, or may. */
export function isPromptDue(context: ToolContext, id: string): boolean {
  return (
    attempt(() => context.jobs.get(id, context.owner))?.status === 'running' &&
    quietMs(context, id) >= quietForMs.notice &&
    isNews(context, id) &&
    (isWaiting(context, id) || isQuietInDoubt(context, id))
  )
}

/** Flags each of the owner's jobs that comes to wait for input, or may have, until the tools are disposed of. */
export function noticePrompts(context: ToolContext, flag: (id: string) => void): void {
  const { closed: signal } = context
  const watch = async (id: string): Promise<void> => {
    const isDue = () => isPromptDue(context, id)
    while (await until(context, id, isDue, signal)) {
      flag(id)
      await until(context, id, () => !isDue(), signal)
    }
  }
  followEachJob(context, watch)
}
