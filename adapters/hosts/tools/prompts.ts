// Jobs that have gone quiet at what looks like a prompt.
import type { Notices } from '../../../actors/index.js'
import { oneLine } from '../../text/wording.js'
import { sourceOf, type ToolContext } from './context.js'
import { promptIn } from './prompt-shapes.js'
import { isLive, quietMs, untilOutput, untilQuiet } from './quiet.js'
import { isFullScreen } from './screen.js'
import { extentOf } from './shown.js'

/** A notice comes later than a wait would answer, so that one which is in progress gets there first. */
export const quietForMs = { reply: 250, wait: 1000, notice: 2000 }

/** The words for the prompt at which a job stands, if it has been quiet there for this long. */
export function promptOf(
  context: ToolContext,
  id: string,
  leastQuietMs = quietForMs.reply,
): string | undefined {
  const { jobs, owner, memory } = context
  if (!jobs.takesInput(id, owner) || quietMs(context, id) < leastQuietMs) return undefined
  const { text, size } = jobs.peek(id, owner, { tailLines: 30, maxBytes: 4000 })
  if (size <= (memory.of(id).answeredTo ?? 0)) return undefined
  if (isFullScreen({ jobs, owner, id })) return 'a full-screen program; job_output with screen: true shows it'
  const line = promptIn(text)
  return line && `what looks like a prompt: ${JSON.stringify(oneLine(line, 200))}`
}

/** Whether the model has neither seen the end of the output, nor been told that it is a prompt. */
export function isPromptNews(context: ToolContext, id: string): boolean {
  const source = sourceOf(context, id)
  const { size } = extentOf(source)
  return !context.memory.of(id).toldOfPrompt && source.shown.endFrom(size - 1) < size
}

/** Says whether the job came to a prompt that counts, and did not end first. */
export async function untilPrompt(
  context: ToolContext,
  id: string,
  { quietMs: ms, counts, signal }: { quietMs: number; counts: () => boolean; signal: AbortSignal },
): Promise<boolean> {
  while (context.jobs.takesInput(id, context.owner)) {
    await untilQuiet(context, id, ms, signal)
    if (!isLive(context, id)) break
    const { size } = context.memory.of(id).quiet!
    if (promptOf(context, id, ms) && counts()) return true
    await untilOutput(context, id, size, signal)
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
      const counts = () => (awaitsMore ? isPromptNews(context, id) : !context.memory.of(id).toldOfPrompt)
      untilPrompt(context, id, { quietMs: quietForMs.wait, counts, signal }).then(
        (isThere) => isThere && resolve({ promptIn: id }),
        // The wait that this runs beside learns of the abort itself.
        () => {},
      )
    }
  })
}

/** A line for each job that stands at a prompt. No notice follows for these. */
export function tellOfPrompts(context: ToolContext, ids: string[]): string[] {
  return ids.flatMap((id) => {
    const prompt = promptOf(context, id)
    if (!prompt) return []
    context.memory.of(id).toldOfPrompt = true
    return `(${id} has gone quiet at ${prompt}; job_input types into it)`
  })
}

/** Flags each of the owner's jobs that comes to a prompt which is news, until the tools are disposed of. */
export function noticePrompts(context: ToolContext, notices: Pick<Notices, 'flag'>): void {
  const { jobs, owner, closed: signal } = context
  const watch = async (id: string): Promise<void> => {
    const counts = () => isPromptNews(context, id)
    while (await untilPrompt(context, id, { quietMs: quietForMs.notice, counts, signal })) {
      notices.flag(id, () => counts() && promptOf(context, id) !== undefined)
      await untilOutput(context, id, context.memory.of(id).quiet!.size, signal)
    }
  }
  // It fails only when the tools or the job's record have gone.
  const begin = (id: string): void => void (jobs.takesInput(id, owner) && watch(id).catch(() => {}))
  if (signal.aborted) return
  for (const { id, ownerSession } of jobs.list(owner)) if (ownerSession === owner.id) begin(id)
  const stop = jobs.onChange(({ type, snapshot }) => type === 'started' && begin(snapshot.id), owner)
  signal.addEventListener('abort', stop)
}
