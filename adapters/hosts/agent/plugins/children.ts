// Subagents that are agents in this process.
import { randomUUID } from 'node:crypto'
import { JobError, type JobRegistry, type JobSnapshot, type JobStart } from '../../../../actors/index.js'
import type { TurnEnding } from '../../../../machines/agent/agent-setup.js'
import { shellJob, type ShellJobOptions } from '../../../producers/shell/index.js'
import type { SubagentAnswer, SubagentProvider } from '../../../producers/subagent/provider.js'
import { sandboxAt } from '../../../sandbox/options.js'
import { narrowed } from '../../../sandbox/policy.js'
import { messageOf } from '../../../text/wording.js'
import type { SessionLog } from '../log/session-log.js'
import type { InProcess } from '../options.js'
import type { AgentCommand, AgentOptions, ChildAgent, Plugin } from '../plugin.js'
import { liveJobs, ownJobs } from './workspace.js'

/** What the children of one parent share. */
export interface Family {
  /** The parent's. */
  log: SessionLog
  /** By the id of each child's conversation. */
  running: Map<string, { send(command: AgentCommand): void }>
  /** Starts a child that has `driver` as its last plugin. */
  start(options: AgentOptions, driver: Plugin): ChildAgent
}

const descriptions = {
  spawn: 'It is a fresh agent with the same tools, and knows nothing of this conversation.',
  fork: 'It has the same tools, and knows this conversation up to the end of your last turn.',
}

const lastCall =
  'You ended your turn before you had heard from all your jobs. You are a subagent, so no notice will wake you: ' +
  'when you next end your turn, your jobs are cancelled and only that message is passed on. Call job_wait for ' +
  'those that you need, and then give your whole answer.'

/** `options.id` is the parent's: a child gets an id and a log of its own. */
export function inProcessProvider(
  name: InProcess,
  options: AgentOptions & { jobs: JobRegistry },
  family: Family,
): SubagentProvider {
  // No later host would create a child's owner again, so nobody could ever stop what outlived this one.
  const shell = (job: ShellJobOptions): JobStart => {
    if (job.persist) throw new JobError('unsupported', "a subagent's commands end with it; leave persist out")
    return (options.shell ?? shellJob)({ ...job, persist: false })
  }
  return {
    name,
    description: descriptions[name],
    converses: true,
    within(given) {
      const sandbox = options.sandbox ? narrowed(given, sandboxAt(options.cwd, options.sandbox)) : given
      return inProcessProvider(name, { ...options, sandbox }, family)
    },
    start({ prompt, maxDepth, jobs: own, conversation }) {
      const { id: suffix = `${name}-${randomUUID().slice(0, 8)}`, resumed = false } = conversation ?? {}
      if (family.running.has(suffix))
        throw new Error('another job is going on with that subagent; wait for it')
      // Its commands are its job's own, unless it was told to use a registry other than that job's.
      const jobs = own?.owners === options.jobs.owners ? own : options.jobs
      const id = options.id ? `${options.id}/${suffix}` : suffix
      const log = family.log.child(suffix, { fork: name === 'fork' && !resumed, keep: Boolean(conversation) })
      const { driver, answer, isOver } = drive(resumed)
      const { actor, closed } = family.start(
        { ...options, jobs, id, log, maxDepth, delivery: 'quiet', shell },
        driver,
      )
      const send = (command: AgentCommand) => actor.getSnapshot().status === 'active' && actor.send(command)
      family.running.set(suffix, { send })
      if (!isOver()) send({ type: 'user.message', text: prompt })
      return {
        result: Promise.race([
          answer,
          closed.then(() => Promise.reject(new Error('the subagent was closed before it answered'))),
        ]),
        input(text) {
          if (isOver()) throw new Error('it has just ended; resume goes on with it')
          send({ type: 'user.message', text })
        },
        async dispose() {
          try {
            if (send({ type: 'close' }) !== false) await closed
          } finally {
            family.running.delete(suffix)
          }
        },
      }
    },
  }
}

/** A child is promised notices as any agent is, so it may end its turn to await one. It is then told, once. */
function drive(resumed: boolean) {
  let first: string | undefined
  let over = false
  let settle!: (answer: SubagentAnswer | Error) => void
  const answer = new Promise<SubagentAnswer>((resolve, reject) => {
    settle = (ending) => ((over = true), ending instanceof Error ? reject(ending) : resolve(ending))
  })
  const driver: Plugin = {
    name: 'xstate-jobs/subagent',
    inherited: false,
    setup(add, child) {
      if (resumed && child.log.entries.length === 0) {
        const gone = new Error("that subagent's log is gone; start a new one")
        add.beforeStep(() => Promise.reject(gone))
        return settle(gone)
      }
      return add.on('turn.ended', (ending) => {
        if (ending.reason !== 'answered') return settle(new Error(whyNoAnswer(ending)))
        const unheard = ownJobs(child).filter(({ reported }) => !reported)
        if (unheard.length > 0 && first === undefined) {
          first = ending.text
          return child.wake(`${lastCall} ${liveJobs(child)}`)
        }
        settle({ answer: ending.text.trim() ? ending.text : (first ?? ''), detail: caveat(unheard) })
      })
    },
  }
  return { driver, answer, isOver: () => over }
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
