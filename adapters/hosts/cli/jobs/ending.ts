import { succeeded } from '../../../../actors/index.js'
import { messageOf } from '../../../text/wording.js'
import type { JobView } from '../../control/wire.js'
import { withJob, type Target } from './find.js'
import { print, say } from './print.js'
import { plain } from './table.js'

/** They stop side by side, and one that cannot be found or stopped spares none of the others. */
export async function killAll(refs: string[]): Promise<number> {
  const failed = (error: unknown): number => (say(messageOf(error)), 1)
  const codes = await Promise.all([...new Set(refs)].map((ref) => withJob(ref, kill).catch(failed)))
  return Math.max(...codes)
}

async function kill(target: Target): Promise<number> {
  await target.ask('POST stop')
  const job = await ending(target)
  const hadEnded = target.job.finishedAt !== undefined
  await print(`${describe(job, hadEnded ? 'had already ended: ' : '')}\n`)
  return !hadEnded && job.detail?.includes('work may be orphaned') ? 1 : 0
}

export async function wait(target: Target): Promise<number> {
  return exitCodeFor(await ending(target))
}

/** As for `run`. An ending that the code does not explain is put into words. */
export function exitCodeFor(job: JobView): number {
  const { status, exitCode } = job
  if (succeeded({ status, data: { exitCode } })) return 0
  if (exitCode !== undefined) return exitCode
  say(describe(job))
  return 1
}

async function ending(target: Target): Promise<JobView> {
  for (;;) {
    const job = await target.ask<JobView>('GET job&wait=4000')
    if (job.finishedAt !== undefined) return { ...job, ref: target.job.ref }
  }
}

function describe({ ref, status, detail }: JobView, lead = ''): string {
  return `${ref} ${lead}${status}${detail ? ` (${plain(detail)})` : ''}`
}
