import { randomUUID } from 'node:crypto'
import { toPromise, type Actor } from 'xstate'
import { JobError, type JobRegistry, type JobStart } from '../../../actors/index.js'
import type { TurnEnding } from '../../../machines/agent/agent-setup.js'
import { shellJob, type ShellJobOptions } from '../../producers/shell/index.js'
import type { SubagentAnswer, SubagentProvider } from '../../producers/subagent/provider.js'
import { messageOf } from '../../text.js'
import type { AgentLogic } from './agent.js'
import { delegationOf, type AgentOptions, type InProcess } from './options.js'
import { askPerson } from './permission.js'
import { WritableLog } from './session-log.js'
import type { Session } from './session.js'

type CreateAgent = (options: AgentOptions) => Actor<AgentLogic>
export type ChildOptions = AgentOptions & { jobs: JobRegistry }

const descriptions = {
  spawn: 'It is a fresh agent with the same tools, and knows nothing of this conversation.',
  fork: 'It has the same tools, and knows this conversation up to the end of your last turn.',
}

/** The agent's delegation options, with `spawn` and `fork` bound to it. */
export function delegationFor(parent: Session, createAgent: CreateAgent) {
  const { approve } = parent.options
  // The same policy and guards, and the same person, who is asked through the parent.
  const options: ChildOptions = {
    ...parent.options,
    jobs: parent.jobs,
    id: parent.owner.id,
    log: parent.log,
    approve: approve && ((call) => askPerson(parent, call)),
  }
  return delegationOf(options, (name) => inProcessProvider(name, options, createAgent))
}

/** Each run is one turn of a new agent. `options.id` and `options.log` are the parent's: a child gets its own. */
export function inProcessProvider(
  name: InProcess,
  options: ChildOptions,
  createAgent: CreateAgent,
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
    start({ prompt, maxDepth }) {
      const suffix = `${name}-${randomUUID().slice(0, 8)}`
      const id = options.id ? `${options.id}/${suffix}` : suffix
      const file = parentLog.file?.replace(/(\.jsonl)?$/, `.${suffix}.jsonl`)
      const log = name === 'fork' ? parentLog.fork(file) : new WritableLog(file)
      const child = createAgent({ ...options, id, log, maxDepth, delivery: 'quiet', shell })
      const closed = toPromise(child)
      const result = new Promise<SubagentAnswer>((resolve, reject) => {
        child.on('turn.ended', (ending) => {
          if (ending.reason === 'answered')
            resolve({ answer: ending.text, detail: unheard(options.jobs, id) })
          else reject(new Error(whyNoAnswer(ending)))
        })
        closed.then(() => reject(new Error('the subagent was closed before it answered')), reject)
      })
      child.start().send({ type: 'user.message', text: prompt })
      return {
        result,
        async dispose() {
          if (child.getSnapshot().status !== 'active') return
          child.send({ type: 'close' })
          await closed
        },
      }
    },
  }
}

/** An answer that was given without knowing how a job ended must not pass for a bare success. */
function unheard(jobs: JobRegistry, ownerId: string): string | undefined {
  const owner = jobs.owners().find(({ id }) => id === ownerId)
  const endings = jobs
    .list(owner)
    .filter((job) => job.ownerSession === ownerId && !job.reported)
    .map(({ id, status, detail, finishedAt }) =>
      finishedAt === undefined ? `${id} was still running and was cancelled` : `${id} ${status} (${detail})`,
    )
  return endings.length > 0 ? `it answered without hearing from its jobs: ${endings.join('; ')}` : undefined
}

function whyNoAnswer({ reason, error }: TurnEnding): string {
  return reason === 'failed' ? messageOf(error) : `the subagent's turn ended without an answer (${reason})`
}
