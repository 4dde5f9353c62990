import type { AnyActorRef } from 'xstate'
import type { JobRegistry, Owner } from '../../../actors/index.js'
import type { AgentEvent, AgentNews } from '../../../machines/agent/agent-setup.js'
import { createPool } from '../../pool.js'
import { createJobTools, type JobTools, type JobToolsOptions } from '../tools/index.js'
import { jobLine } from '../tools/wording.js'
import { lastIndexOf, type NewEntry } from './entries.js'
import type { AgentOptions, AgentTool } from './options.js'
import type { WritableLog } from './session-log.js'
import { exchangesOf } from './view.js'

export interface PendingCall {
  id: string
  name: string
  input: unknown
  /** Why the call cannot be made: an unknown tool, or wrong arguments. */
  problem?: string | undefined
  /** Waits here until the results before it have been recorded. */
  result?: Result
}

export type Result = Omit<Extract<NewEntry, { type: 'result' }>, 'type'>

type Delegation = Pick<JobToolsOptions, 'subagents' | 'workflow' | 'ralph'>

const interrupted: Result = {
  output: {
    type: 'error-text',
    value: 'Interrupted before a result was recorded. The call may have run in part, and is not repeated.',
  },
}

/** What one running agent holds beside its chart: its owner, its tools and its log. */
export class Session {
  readonly jobTools: JobTools
  readonly tools: Record<string, AgentTool>
  /** A person is asked one question at a time. */
  readonly questions = createPool(1)
  /** The calls of the latest reply. Only this memory leads to a call being run; the log never does. */
  calls: PendingCall[] = []
  callsEnded: Promise<unknown> = Promise.resolve()
  /** Raised when the model's own count shows that the conversation is denser. */
  tokensPerByte = 1 / 4
  #open = true

  constructor(
    readonly agent: AnyActorRef,
    readonly options: AgentOptions,
    readonly log: WritableLog,
    readonly jobs: JobRegistry,
    readonly owner: Owner,
    delegation: (session: Session) => Delegation,
  ) {
    this.jobTools = createJobTools({
      ...(options as Omit<AgentOptions, keyof Delegation>),
      ...delegation(this),
      jobs,
      owner,
      wake: ({ text }) => {
        this.record({ type: 'input', from: 'runtime', text })
        this.send({ type: 'jobs.finished' })
      },
    })
    this.tools = { ...(this.jobTools.tools as Record<string, AgentTool>), ...options.tools }
    this.#resume()
  }

  record(entry: NewEntry): void {
    if (this.#open) this.log.append(entry)
  }

  send(event: AgentEvent): void {
    if (this.#open && this.agent.getSnapshot().status === 'active') this.agent.send(event)
  }

  tell(news: AgentNews): void {
    this.send({ type: 'news', news })
  }

  /** A call without a result would make every later request invalid. */
  endTurn(ending: Omit<Extract<NewEntry, { type: 'turn.ended' }>, 'type'>): void {
    const { calls = [], results = [] } = exchangesOf(this.log.entries).at(-1) ?? {}
    for (let index = results.length; index < calls.length; index++) {
      this.record({ type: 'result', ...(this.calls[index]?.result ?? interrupted) })
    }
    this.calls = []
    this.record({ type: 'turn.ended', ...ending })
  }

  liveJobs(): string {
    const live = this.jobs.list(this.owner).filter(({ finishedAt }) => finishedAt === undefined)
    const lines = live.map((job) => jobLine(job))
    return live.length > 0 ? `Your live jobs are:\n${lines.join('\n')}` : 'You have no live jobs.'
  }

  /** From here on nothing is written, so another agent may take the log at once. */
  close(): void {
    this.#endUnfinishedTurn()
    this.#open = false
  }

  #resume(): void {
    const { entries } = this.log
    this.#endUnfinishedTurn()
    if (!entries.some((entry) => entry.type === 'result' && entry.jobId)) return
    const text = `The session was resumed or forked. Jobs that job_list does not show are gone. ${this.liveJobs()}`
    const waiting = entries.slice(lastIndexOf(entries, 'step'))
    if (!waiting.some((entry) => entry.type === 'input' && entry.text === text)) {
      this.record({ type: 'input', from: 'runtime', text })
    }
  }

  #endUnfinishedTurn(): void {
    const { entries } = this.log
    if (lastIndexOf(entries, 'step') > lastIndexOf(entries, 'turn.ended'))
      this.endTurn({ reason: 'interrupted' })
  }
}
