import type { JobSnapshot } from '../../../actors/index.js'
import { bytesOf, oneLine } from '../../text/wording.js'
import type { ToolContext } from './context.js'
import { duration, firstThatFits, jobLine } from './wording.js'
import { defineTool } from './tool.js'

const mostLines = 50

export function jobListTool({ jobs, owner, closed, outputLimitBytes }: ToolContext) {
  return defineTool(closed, {
    effect: 'reads',
    description: 'Lists your background jobs: the live ones, then the latest finished ones.',
    shape: {},
    call() {
      const all = jobs.list(owner)
      const live = all.filter((job) => job.finishedAt === undefined)
      const finished = all.filter((job) => job.finishedAt !== undefined)
      const latestFirst = finished.toReversed().sort((a, b) => b.finishedAt! - a.finishedAt!)
      const chosen = new Set([...live, ...latestFirst].slice(0, mostLines))
      for (;;) {
        const shown = [...live, ...finished].filter((job) => chosen.has(job))
        const text = render(
          shown.map((job) => `${jobLine(job)} (${standing(job, jobs.now())})`),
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

function standing({ detail, startedAt, finishedAt }: JobSnapshot, now: number): string {
  if (finishedAt === undefined) return `started ${duration(now - startedAt)} ago`
  return `${detail ? `${oneLine(detail, 80)}; ` : ''}ended ${duration(now - finishedAt)} ago`
}

function render(rows: string[], leftOut: number): string {
  if (leftOut > 0) rows.push(`(${leftOut} more not shown; job_output still reads them by id)`)
  return rows.join('\n') || '(no background jobs)'
}
