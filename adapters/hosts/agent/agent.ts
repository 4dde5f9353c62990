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

/** An unstarted agent. Stopping it cancels its jobs; a `close` event also awaits them. */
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
 * The agent's machine, to invoke or spawn. A function gives the options of each actor as it starts. Restored from a
 * snapshot, an agent begins again from its log, unless it was closed.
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

/** A subagent provider for any host: each run is an agent in this process. */
export function spawnProvider(options: AgentOptions & { jobs: JobRegistry }): SubagentProvider {
  checkOptions(options)
  const log = WritableLog.from(options.log)
  const start: Family['start'] = (given, driver) =>
    startChild({ ...given, plugins: [...(given.plugins ?? []), driver] })
  return inProcessProvider('spawn', options, { log, running: new Map(), start })
}
