import type { AnyActorRef } from 'xstate'
import { JobError, type Owner } from '../../../actors/index.js'
import { choice, text } from '../../options/fields.js'
import { check } from '../../options/schema.js'
import { entrySchema } from './log/entries.js'
import { askPerson } from './permission.js'
import type { AgentOptions, ChildAgent, PluginHost } from './plugin.js'
import type { Session } from './session.js'

/** The agent as one plugin has it. Whatever would make the log unreadable is refused here. */
export function hostFor(
  session: Session,
  owner: Owner,
  atStart: boolean,
  startChild: (options: AgentOptions, parent: AnyActorRef) => ChildAgent,
): PluginHost {
  const { agent: ref, options, jobs, log } = session
  return {
    ref,
    options,
    jobs,
    owner,
    log,
    atStart,
    isEnding: () => session.owner.signal.aborted,
    plugins: () => session.plugins.list(),
    tokensLeft: () => session.tokensLeft(),
    note(words) {
      check('note', text, words)
      session.note(words)
    },
    wake(words, { cause = 'wake' } = {}) {
      check('note', text, words)
      check('cause of a wake', choice(['wake', 'goal']), cause)
      // A timer that a removed plugin forgot must not go on opening turns.
      if (!owner.signal.aborted) session.wake(words, cause)
    },
    record(entry) {
      if (!['data', 'goal', 'usage'].includes(entry?.type) || !entrySchema.safeParse(entry).success) {
        throw new JobError(
          'invalid-argument',
          "invalid entry: expected { type: 'data', key, value } with plain JSON, a goal or usage",
        )
      }
      session.record(entry)
    },
    emit: (news) => session.tell(news),
    warn(message) {
      if (!session.warned.has(message)) session.warn(message)
      session.warned.add(message)
    },
    ask: (call) => askPerson(session, call),
    startChild: (given) => startChild(given, ref),
  }
}
