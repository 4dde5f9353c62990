import { JobError } from '../../../actors/index.js'
import { screenAfter, type Screen } from '../../text/screen.js'
import { extentOf, type Source } from './shown.js'

/** The end of the output from which a screen is worked out. A program redraws many times over in that much. */
const replayedBytes = 4 * 1024 * 1024
const searchedBytes = 256 * 1024

type Job = Pick<Source, 'jobs' | 'id' | 'owner'>

export interface SeenScreen extends Screen {
  /** The size of the output that it shows. */
  size: number
}

export async function screenOf(source: Source): Promise<SeenScreen> {
  const { terminal } = source.jobs.get(source.id, source.owner)
  if (!terminal) {
    const next = 'leave screen out, or run the command with tty: true'
    throw new JobError('invalid-argument', `job ${source.id} has no terminal; ${next}`)
  }
  const { size } = extentOf(source)
  return { ...(await screenAfter(lastBytes(source, replayedBytes), terminal)), size }
}

/** Whether a pager, an editor or the like has taken the screen. It needs no emulator. */
export function isFullScreen(source: Job): boolean {
  if (!source.jobs.get(source.id, source.owner).terminal) return false
  const bytes = lastBytes(source, searchedBytes)
  return bytes.lastIndexOf('\x1b[?1049h') > bytes.lastIndexOf('\x1b[?1049l')
}

/** At most that many, and none from before a gap. */
function lastBytes(source: Job, maxBytes: number): Buffer {
  const { jobs, id, owner } = source
  const { size } = extentOf(source)
  for (let from = Math.max(0, size - maxBytes); ;) {
    const { bytes, offset } = jobs.peekBytes(id, owner, { offset: from, maxBytes })
    from = offset + bytes.length
    if (from >= size || bytes.length === 0) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
  }
}
