import { createActor } from 'xstate'
import type { Actor, ActorOptions, NonReducibleUnknown } from 'xstate'
import type { JobRegistry } from '../../../actors/index.js'
import { invalid } from '../../options/schema.js'
import type { SubagentProvider } from '../../producers/subagent/provider.js'
import { checkOptions } from './check-options.js'
import { WritableLog } from './log/session-log.js'
import { logicFor, startChild, type OptionsFrom } from './logic.js'
import type { AgentLogic, AgentOptions } from './plugin.js'
import { inProcessProvider, type Family } from './plugins/children.js'

/**
 * Creates an agent, as an XState actor that you then `start()`. Send it `close` to end its jobs and wait for them;
 * `stop()` cancels them without waiting. It throws a `JobError` if an option is invalid or the log is in use.
 */
export function createAgent(
  options: AgentOptions & Pick<ActorOptions<AgentLogic>, 'inspect'>,
): Actor<AgentLogic> {
  checkOptions(options)
  const { inspect } = options
  const log = WritableLog.from(options.log)
  // A log that is in use is refused in the caller's own stack. It is held only from the start on.
  log.claim()
  log.release()
  return createActor(logicFor<NonReducibleUnknown>({ ...options, log }), {
    id: 'agent',
    ...(inspect && { inspect }),
  })
}

/**
 * An agent as actor logic, for a machine to invoke or spawn. Give a function to make each actor's options from its
 * input. An agent that is restored from a snapshot resumes its log, unless it had been closed.
 */
export function fromAgent<Input = NonReducibleUnknown>(
  options: AgentOptions | OptionsFrom<Input>,
): AgentLogic<Input> {
  return logicFor<Input>(
    typeof options === 'function' ? (args) => forMachine(options(args)) : forMachine(options),
  )
}

function forMachine(options: AgentOptions): AgentOptions {
  if ('then' in Object(options)) throw invalid('options', 'an object, not a promise')
  checkOptions(options)
  if ('inspect' in options) throw invalid('option inspect', 'it on the root actor, or on createAgent')
  return options
}

/**
 * A subagent provider for a host that is not an agent. Each subagent is an agent in this process, with these options.
 */
export function spawnProvider(options: AgentOptions & { jobs: JobRegistry }): SubagentProvider {
  checkOptions(options)
  const log = WritableLog.from(options.log)
  const start: Family['start'] = (given, driver) =>
    startChild({ ...given, plugins: [...(given.plugins ?? []), driver] })
  return inProcessProvider('spawn', options, { log, running: new Map(), start })
}
