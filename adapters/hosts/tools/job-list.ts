import type { JobSnapshot } from '../../../actors/index.js'
import { vitalsOf, type Vitals } from '../../process/vitals.js'
import { bytesOf, lastLineOf, memorySize, oneLine } from '../../text/wording.js'
import type { ToolContext } from './context.js'
import { duration, firstThatFits, jobLine } from './wording.js'
import { defineTool } from './tool.js'

const mostLines = 50
const lastLineBytes = 120

export function jobListTool({ jobs, owner, closed, outputLimitBytes }: ToolContext) {
  return defineTool(closed, {
    effect: 'reads',
    description:
      'Lists your background jobs: the live ones, then the latest finished ones, with ports, CPU, memory and last line.',
    shape: {},
    async call(_, signal) {
      const measured = jobs
        .list(owner)
        .filter((job) => job.finishedAt === undefined)
        .slice(0, mostLines)
      const vitals = await vitalsOf(measured.map(({ id }) => ({ jobs, id, owner })))
      signal.throwIfAborted()
      // Listed again, since a job may have ended meanwhile.
      const all = jobs.list(owner)
      const live = all.filter((job) => job.finishedAt === undefined)
      const finished = all.filter((job) => job.finishedAt !== undefined)
      const latestFirst = finished.toReversed().sort((a, b) => b.finishedAt! - a.finishedAt!)
      const chosen = new Set([...live, ...latestFirst].slice(0, mostLines))
      const rowOf = (job: JobSnapshot): string => {
        const its = vitals[measured.findIndex(({ id }) => id === job.id)]
        const lastLine = oneLine(
          lastLineOf((end) => jobs.peek(job.id, owner, end)),
          lastLineBytes,
        )
        // In quotes that the line cannot close, because it is data.
        const said = lastLine && ` last line: ${JSON.stringify(lastLine)}`
        return `${jobLine(job)} (${standing(job, jobs.now(), its)})${said}`
      }
      const rows = new Map([...chosen].map((job) => [job, rowOf(job)]))
      for (;;) {
        const shown = [...live, ...finished].filter((job) => chosen.has(job))
        const text = render(
          shown.map((job) => rows.get(job)!),
          all.length - shown.length,
        )
        const listed = { jobs: shown, total: all.length }
        if (bytesOf(text) <= outputLimitBytes || !shown[0]) return { ...listed, text }
        if (shown.length === 1) {
          const row = `${shown[0].id} ${shown[0].status}`
          const terse = all.length > 1 ? `${row}\n(${all.length - 1} more)` : row
          const unlabelled = render([jobLine(shown[0], 0)], all.length - 1)
          return { ...listed, text: firstThatFits(shown[0], outputLimitBytes, unlabelled, terse, row) }
        }
        chosen.delete([...chosen].at(-1)!)
      }
    },
  })
}

function standing(
  { detail, startedAt, finishedAt }: JobSnapshot,
  now: number,
  vitals: Vitals | undefined,
): string {
  if (finishedAt === undefined)
    return [`started ${duration(now - startedAt)} ago`, ...inWords(vitals)].join('; ')
  return `${detail ? `${oneLine(detail, 80)}; ` : ''}ended ${duration(now - finishedAt)} ago`
}

function inWords({ ports, cpuPercent, memoryBytes }: Vitals = { ports: [] }): string[] {
  return [
    ...(ports.length > 0 ? [`${ports.length > 1 ? 'ports' : 'port'} ${ports.join(', ')}`] : []),
    ...(memoryBytes === undefined ? [] : [`CPU ${cpuPercent}%`, `memory ${memorySize(memoryBytes)}`]),
  ]
}

function render(rows: string[], leftOut: number): string {
  if (leftOut > 0) rows.push(`(${leftOut} more not shown; job_output still reads them by id)`)
  return rows.join('\n') || '(no background jobs)'
}
