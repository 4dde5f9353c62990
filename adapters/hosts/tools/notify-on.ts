// The `notify_on` of `bash`: a job's matching lines become notices while it runs.
import * as z from 'zod'
import { linesMatching } from '../../../actors/internal.js'
import { sourceOf, type ToolContext } from './context.js'
import { flagJob } from './notice-text.js'
import { readPattern } from './pattern.js'
import type { Answer } from './tool.js'
import { UntoldLines } from './untold-lines.js'
import { lines } from './wording.js'

/** So short a pattern is always valid as plain text, and so cannot be refused once the job has started. */
export const notifyOnArgument = z
  .string()
  .max(400)
  .optional()
  .describe(
    'Text or RE2. Runs in the background, and tells you of matching lines as they come. A crash under a watcher is told only this way.',
  )

/** Follows a job that has just started, and adds to its answer what the model should know about the pattern. */
export async function notifyOn<Started extends Answer & { jobId: string }>(
  context: ToolContext,
  started: Started,
  typed: string | undefined,
): Promise<Started> {
  if (typed === undefined) return started
  const id = started.jobId
  const { jobs, owner, closed, memory, news } = context
  const source = sourceOf(context, id)
  const reading = await readPattern(source, typed)
  const untold = (memory.of(id).untoldLines = new UntoldLines(typed, source.shown))
  const follow = async (): Promise<void> => {
    for await (const line of linesMatching(jobs, id, owner, reading.pattern, closed)) {
      const isFirst = untold.isEmpty
      untold.add(line)
      if (!isFirst) continue
      flagJob(context, id)
      news.announce()
    }
  }
  // It fails only when the tools or the job's record have gone.
  follow().catch(() => {})
  return { ...started, text: lines(started.text, ...reading.notes(false)) }
}
