// A run without a window ends with its turn, and its jobs with it. The model hears of that before it happens.
import { internalsOf } from '../../../actors/internal.js'
import { listeningPorts } from '../../process/listeners.js'
import type { Conversation } from '../mcp/conversation.js'
import { liveJobIds } from '../tools/context.js'

export class LastCall {
  readonly #told = new Set<string>()

  constructor(readonly conversation: Conversation) {}

  /** Names the unfinished work that the model has not been warned of yet. It has only ids. */
  take(): string | undefined {
    const ids = this.#unfinishedWork().filter((id) => !this.#told.has(id))
    if (ids.length === 0) return undefined
    for (const id of ids) this.#told.add(id)
    return (
      `This run ends with your turn, which stops these background jobs unfinished: ${ids.join(', ')}. ` +
      'Call job_wait for those whose results matter, or say in your answer that they did not finish.'
    )
  }

  /** A service is not expected to end, and a persistent job outlives the run. */
  #unfinishedWork(): string[] {
    const { context } = this.conversation
    const { jobs, owner, memory } = context
    const { runtime } = internalsOf(jobs)
    const isPersistent = (id: string) => runtime.lookUp(id, owner).stored?.ticket !== undefined
    const isService = (id: string) => (memory.of(id).bashInput as { ready?: unknown } | undefined)?.ready
    const ids = liveJobIds(context).filter((id) => !isPersistent(id) && !isService(id))
    const listeners = ids.length > 0 ? listeningPorts() : []
    return ids.filter((id) => !listeners.some(({ pid }) => jobs.hasProcess(id, pid, owner)))
  }
}
