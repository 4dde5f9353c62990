import { randomUUID } from 'node:crypto'
import { JobError } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'
import type { Conversation } from '../../producers/subagent/provider.js'
import { oneLine } from '../../text/wording.js'
import { bareId, type ToolContext } from './context.js'

/** The conversation of each subagent job, by the job's id. */
export interface ConversationBook {
  get(jobId: string): string | undefined
  set(jobId: string, conversationId: string): unknown
}

/** Which of one owner's subagent jobs can be gone on with. No other owner's are in its book. */
export class Conversations {
  constructor(
    readonly context: ToolContext,
    readonly book: ConversationBook,
    /** A call in the foreground may yet become a job. */
    readonly promotes: boolean,
  ) {}

  /** There is none for a run that will have no id by which to resume it. */
  begin(name: string, inBackground: boolean | undefined): Conversation | undefined {
    if (!inBackground && !this.promotes) return undefined
    return { id: `${name}-${randomUUID().slice(0, 8)}`, resumed: false }
  }

  resume(name: string, given: string): Conversation {
    const { jobs, owner } = this.context
    const jobId = oneLine(bareId(given), 80)
    const id = this.book.get(jobId)
    if (id === undefined) {
      throw new JobError(
        'unknown-job',
        `${jobId} is no subagent job of yours that can be resumed; leave resume out to start a new one`,
      )
    }
    const startedBy = id.slice(0, id.lastIndexOf('-'))
    if (startedBy !== name)
      throw new JobError('invalid-argument', `${jobId} is resumed with subagent_${startedBy}`)
    const job = attempt(() => jobs.get(jobId, owner))
    if (job && job.finishedAt === undefined) {
      throw new JobError('invalid-argument', `${jobId} is still running; job_input gives it a message`)
    }
    return { id, resumed: true }
  }
}
