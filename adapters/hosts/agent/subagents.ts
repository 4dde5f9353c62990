import { randomUUID } from 'node:crypto'
import type { Actor, AnyActorRef } from 'xstate'
import { JobError, type JobRegistry, type JobSnapshot, type JobStart } from '../../../actors/index.js'
import type { TurnEnding } from '../../../machines/agent/agent-setup.js'
import { shellJob, type ShellJobOptions } from '../../producers/shell/index.js'
import type { SubagentAnswer, SubagentProvider } from '../../producers/subagent/provider.js'
import { sandboxAt } from '../../sandbox/options.js'
import { narrowed } from '../../sandbox/policy.js'
import { messageOf } from '../../text/wording.js'
import type { AgentLogic } from './actors.js'
import { delegationOf, type AgentOptions, type InProcess } from './options.js'
import { askPerson } from './permission.js'
import { WritableLog } from './session-log.js'
import type { Session } from './session.js'

export interface Child {
  actor: Actor<AgentLogic>
  closed: Promise<unknown>
  session: Session
}

type StartChild = (options: AgentOptions, parent: AnyActorRef | undefined) => Child
export type ChildOptions = AgentOptions & { jobs: JobRegistry }

const descriptions = {
  spawn: 'It is a fresh agent with the same tools, and knows nothing of this conversation.',
  fork: 'It has the same tools, and knows this conversation up to the end of your last turn.',
}

const lastCall =
  'You ended your turn before you had heard from all your jobs. You are a subagent, so no notice will wake you: ' +
  'when you next end your turn, your jobs are cancelled and only that message is passed on. Call job_wait for ' +
  'those that you need, and then give your whole answer.'

/** The agent's delegation options, with `spawn` and `fork` bound to it. */
export function delegationFor(parent: Session, startChild: StartChild) {
  const { approve } = parent.options
  // The same policy and guards, and the same person, who is asked through the parent.
  const options: ChildOptions = {
    ...parent.options,
    jobs: parent.jobs,
    id: parent.owner.id,
    log: parent.log,
    approve: approve && ((call) => askPerson(parent, call)),
  }
  return delegationOf(options, (name) => inProcessProvider(name, options, startChild, parent.agent))
}

/** Each run is a new agent. `options.id` and `options.log` are the parent's: a child gets its own. */
export function inProcessProvider(
  name: InProcess,
  options: ChildOptions,
  startChild: StartChild,
  parent?: AnyActorRef,
): SubagentProvider {
  const parentLog = WritableLog.from(options.log)
  // No later host would create a child's owner again, so nobody could ever stop what outlived this one.
  const shell = (job: ShellJobOptions): JobStart => {
    if (job.persist) throw new JobError('unsupported', "a subagent's commands end with it; leave persist out")
    return (options.shell ?? shellJob)({ ...job, persist: false })
  }
  return {
    name,
    description: descriptions[name],
    within(given) {
      const sandbox = options.sandbox ? narrowed(given, sandboxAt(options.cwd, options.sandbox)) : given
      return inProcessProvider(name, { ...options, sandbox }, startChild, parent)
    },
    start({ prompt, maxDepth, jobs: own }) {
      // Its commands are its job's own, unless it was told to use a registry other than that job's.
      const jobs = own?.owners === options.jobs.owners ? own : options.jobs
      const suffix = `${name}-${randomUUID().slice(0, 8)}`
      const id = options.id ? `${options.id}/${suffix}` : suffix
      const file = parentLog.file?.replace(/(\.jsonl)?$/, `.${suffix}.jsonl`)
      const log = name === 'fork' ? parentLog.fork(file) : new WritableLog(file)
      const child = startChild({ ...options, jobs, id, log, maxDepth, delivery: 'quiet', shell }, parent)
      const { actor, closed } = child
      const result = answerOf(child)
      const isActive = () => actor.getSnapshot().status === 'active'
      if (isActive()) actor.send({ type: 'user.message', text: prompt })
      return {
        result,
        async dispose() {
          if (!isActive()) return
          actor.send({ type: 'close' })
          await closed
        },
      }
    },
  }
}

/** A child is promised notices as any agent is, so it may end its turn to await one. It is then told, once. */
function answerOf({ actor, closed, session }: Child): Promise<SubagentAnswer> {
  let first: string | undefined
  return new Promise((resolve, reject) => {
    actor.on('turn.ended', (ending) => {
      if (ending.reason !== 'answered') return reject(new Error(whyNoAnswer(ending)))
      const unheard = session.jobs
        .list(session.owner)
        .filter((job) => job.ownerSession === session.owner.id && !job.reported)
      if (unheard.length > 0 && first === undefined) {
        first = ending.text
        return session.wake(`${lastCall} ${session.liveJobs()}`)
      }
      resolve({ answer: ending.text.trim() ? ending.text : (first ?? ''), detail: caveat(unheard) })
    })
    closed.then(() => reject(new Error('the subagent was closed before it answered')), reject)
  })
}

/** An answer that was given without knowing how a job ended must not pass for a bare success. */
function caveat(unheard: JobSnapshot[]): string | undefined {
  const endings = unheard.map(({ id, status, detail, finishedAt }) =>
    finishedAt === undefined ? `${id} was still running and was cancelled` : `${id} ${status} (${detail})`,
  )
  return endings.length > 0 ? `it answered without hearing from its jobs: ${endings.join('; ')}` : undefined
}

function whyNoAnswer({ reason, error }: TurnEnding): string {
  return reason === 'failed' ? messageOf(error) : `the subagent's turn ended without an answer (${reason})`
}
