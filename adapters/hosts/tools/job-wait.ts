import * as z from 'zod'
import type { JobSnapshot, JobWatch } from '../../../actors/index.js'
import { bytesOf, oneLine } from '../../text.js'
import { findJob, grantWait, jobId, limitOf, waitArgument, type ToolContext } from './context.js'
import { untilListening } from './port.js'
import { firstThatFits, lines, statusLine } from './wording.js'
import { defineTool, type Answer } from './tool.js'

export interface WaitAnswer extends Answer {
  result: 'matched' | 'listening' | 'finished' | 'timed-out'
  jobs: JobSnapshot[]
  /** The line that matched. */
  line?: string
}

type Headline = Pick<WaitAnswer, 'result' | 'line'> & {
  /** What follows the result, the fullest wording first. */
  about: string[]
  /** The jobs that decided it. */
  subjects?: string[]
}

export function jobWaitTool(context: ToolContext) {
  const { jobs, owner } = context
  return defineTool(context.closed, {
    effect: 'reads',
    description:
      'Waits until jobs finish, or until their output matches a pattern, or until a local port accepts connections. ' +
      'It also returns if a job ends first. Use it instead of sleeping or polling.',
    shape: {
      job_ids: z.array(jobId).min(1).max(100),
      mode: z.enum(['any', 'all']).optional().describe('Whether one job is enough. Default any.'),
      pattern: z
        .string()
        .optional()
        .describe('An RE2 regular expression. A line printed earlier counts too.'),
      port: z.int().min(0).max(65_535).optional().describe('A TCP port on this machine.'),
      timeout_ms: waitArgument(context),
    },
    async call({ job_ids, mode, pattern, port, timeout_ms }, signal): Promise<WaitAnswer> {
      const ids = [...new Set(job_ids.map((id) => findJob(context, id).id))]
      const { ms, notes } = grantWait(context, timeout_ms)
      const watches = ids.map((id) => jobs.watch(id, ms, owner, { pattern, signal }))
      const watched = mode === 'all' ? allOf(watches, Boolean(pattern ?? port)) : firstOf(watches)
      const unmet = [pattern !== undefined && 'a line matched', port && `port ${port} accepted a connection`]
      const headline = await Promise.race([
        watched.then((results) => headlineOf(results, ms, unmet.filter(Boolean).join(' or '))),
        ...(port
          ? [
              untilListening(port, signal).then((): Headline => ({
                result: 'listening',
                about: [` on port ${port}`],
              })),
            ]
          : []),
      ])
      signal.throwIfAborted()
      return answer(context, ids, headline, notes)
    },
  })
}

/** The first result, with any that come in the same turn, so that a match is not hidden by a finished job. */
async function firstOf(watches: Promise<JobWatch>[]): Promise<JobWatch[]> {
  const results: JobWatch[] = []
  await Promise.race(watches.map(async (watch) => results.push(await watch)))
  await new Promise((resolve) => setImmediate(resolve))
  const best = ['matched', 'finished'].map((wanted) => results.filter(({ result }) => result === wanted))
  return best.find((some) => some.length > 0) ?? results
}

/** While a line or a port is awaited, one job that ends without it ends the wait. */
function allOf(watches: Promise<JobWatch>[], wantsReadiness: boolean): Promise<JobWatch[]> {
  return new Promise((resolve, reject) => {
    Promise.all(watches).then(resolve, reject)
    if (!wantsReadiness) return
    for (const watch of watches) watch.then((one) => one.result === 'finished' && resolve([one]), reject)
  })
}

/** `unmet` is what was awaited besides an ending, as the end of "before …". */
function headlineOf(results: JobWatch[], waitedMs: number, unmet: string): Headline {
  const before = unmet && ` before ${unmet}`
  if (results.some(({ result }) => result === 'timed-out')) {
    const after = ` after ${waitedMs} ms`
    const next = 'the jobs were not stopped, so wait again or look with job_output'
    return { result: 'timed-out', about: [`${after}${before && `,${before}`}; ${next}`, after] }
  }
  const [first] = results
  const subjects = results.map(({ snapshot }) => snapshot.id)
  if (first?.result !== 'matched') {
    const next = '; job_output gives the output'
    return {
      result: 'finished',
      subjects,
      about: [`${before}: ${subjects.join(', ')}${next}`, before + next, before],
    }
  }
  const line = first.line.text
  const about = [400, 40].map((maxBytes) => ` in ${first.snapshot.id}: ${oneLine(line, maxBytes)}`)
  return { result: 'matched', line, subjects, about }
}

/** Only an ending that the answer has room to show is acknowledged. The others stay owed as notices. */
function answer(
  context: ToolContext,
  ids: string[],
  { about, subjects = [], ...found }: Headline,
  notes: string[],
): WaitAnswer {
  const { jobs, owner } = context
  const snapshots = () => ids.map((id) => jobs.get(id, owner))
  const all = snapshots()
  const limitBytes = Math.min(...all.map((job) => limitOf(context, job)))
  const rowOf = (job: JobSnapshot) => `${job.id} ${statusLine(job, limitBytes)}`
  const result = found.result.replace('-', ' ')
  const headings = about.map((words) => lines(result + words, ...notes))
  const decisive = (job: JobSnapshot) => Number(subjects.includes(job.id))
  const ranked = all.toSorted((a, b) => decisive(b) - decisive(a))
  const wording = (heading: string, shown: JobSnapshot[]): string => {
    const leftOut = all.length - shown.length
    return lines(heading, ...shown.map(rowOf), leftOut > 0 ? `(${leftOut} more; see job_list)` : '')
  }
  const showing = (shown: JobSnapshot[], text: string): WaitAnswer => {
    for (const job of shown) jobs.acknowledge(job.id, owner)
    return { ...found, jobs: snapshots(), text }
  }

  for (let count = all.length; count > 0; count--) {
    const shown = count === all.length ? all : ranked.slice(0, count)
    const text = headings.map((heading) => wording(heading, shown)).find((one) => bytesOf(one) <= limitBytes)
    if (text) return showing(shown, text)
  }
  const first = ranked[0]!
  const terse = [rowOf(first), `${first.id} ${first.status}`].map((row) => lines(result, row))
  return showing([first], firstThatFits(first, limitBytes, ...terse))
}
