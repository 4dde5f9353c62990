import { JobError } from '../../../actors/index.js'
import { logOfHeld } from '../../../actors/internal.js'
import { screenOfLog } from '../../text/kept-screen.js'
import type { Screen } from '../../text/screen.js'
import { extentOf, type Source } from './shown.js'

type Job = Pick<Source, 'jobs' | 'id' | 'owner'>

export interface SeenScreen extends Screen {
  /** The size of the output that it shows. */
  size: number
  /** A full-screen program, such as a pager or an editor, is showing. */
  isFullScreen: boolean
}

export async function screenOf(source: Job): Promise<SeenScreen> {
  const { id, terminal } = source.jobs.get(source.id, source.owner)
  if (!terminal) {
    const next = 'leave screen out, or run the command with tty: true'
    throw new JobError('invalid-argument', `job ${source.id} has no terminal; ${next}`)
  }
  const { size } = extentOf(source)
  const held = source.jobs.hold(id)
  try {
    const kept = screenOfLog(logOfHeld(held))
    const current = await kept.current(terminal)
    return { ...current.read(), size, isFullScreen: kept.isFullScreen }
  } finally {
    held.release()
  }
}

/** The screen, if a full-screen program has taken it. */
export async function fullScreenOf(source: Job): Promise<SeenScreen | undefined> {
  const screen = source.jobs.get(source.id, source.owner).terminal && (await screenOf(source))
  return screen?.isFullScreen ? screen : undefined
}

/** For a job that has gone quiet, whose screen has therefore caught up. */
export function isFullScreen({ jobs, id, owner }: Job): boolean {
  const job = jobs.get(id, owner)
  if (!job.terminal) return false
  const held = jobs.hold(job.id)
  const screen = screenOfLog(logOfHeld(held))
  held.release()
  return screen.isFullScreen
}
