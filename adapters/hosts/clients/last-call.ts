// A run without a window ends with its turn, and its jobs with it. The model hears of that before it happens.
import type { Conversation } from '../mcp/conversation.js'
import { liveJobIds } from '../tools/context.js'
import { isService, unfinishedWork } from '../tools/unfinished-work.js'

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

  #unfinishedWork(): string[] {
    const { context } = this.conversation
    return unfinishedWork(
      context,
      liveJobIds(context).filter((id) => !isService(context.memory.of(id).bashInput)),
    )
  }
}
