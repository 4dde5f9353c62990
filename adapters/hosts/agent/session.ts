import pLimit from 'p-limit'
import type { AnyActorRef } from 'xstate'
import type { JobRegistry, Owner } from '../../../actors/index.js'
import type { AgentEvent, AgentNews } from '../../../machines/agent/agent-setup.js'
import { attempt } from '../../flow/attempt.js'
import { jobToolsSchema } from '../tools/create-job-tools.js'
import { createJobTools, type JobTools, type JobToolsOptions } from '../tools/index.js'
import { jobLine } from '../tools/wording.js'
import { jobIdsIn, lastIndexOf, type NewEntry } from './entries.js'
import type { AgentOptions, AgentTool } from './options.js'
import type { WritableLog } from './session-log.js'
import { interrupted } from './tool-output.js'
import { callsIn, View } from './view.js'

export interface PendingCall {
  id: string
  name: string
  input: unknown
  /** Why the call cannot be made: an unknown tool, wrong arguments, or an unfinished reply. */
  problem?: string | undefined
  /** Waits here until the results before it have been recorded. */
  result?: Result
}

export type Result = Omit<Extract<NewEntry, { type: 'result' }>, 'type'>

type Delegation = Pick<JobToolsOptions, 'subagents' | 'workflow' | 'ralph'>

/** What one running agent holds beside its chart: its owner, its tools and its log. */
export class Session {
  readonly view: View
  readonly jobTools: JobTools
  readonly tools: Record<string, AgentTool>
  /** A person is asked one question at a time. */
  readonly questions = pLimit(1)
  /** The calls of the latest reply. Only this memory leads to a call being run; the log never does. */
  calls: PendingCall[] = []
  callsEnded: Promise<unknown> = Promise.resolve()
  /** Raised when the model's own count shows that the conversation is denser. */
  tokensPerByte = 1 / 4
  /** Lowered when the provider refuses a request as too long. */
  windowBytes = Infinity
  /** What listeners have been told of a reply that is not in the log yet. */
  textSoFar = ''
  /** How many replies in a row were cut off or filtered. */
  unfinishedReplies = 0
  #open = true

  constructor(
    readonly agent: AnyActorRef,
    readonly options: AgentOptions,
    readonly log: WritableLog,
    readonly jobs: JobRegistry,
    readonly owner: Owner,
    delegation: (session: Session) => Delegation,
  ) {
    this.view = new View(log.entries)
    this.jobTools = createJobTools({
      ...jobToolsSchema.pick({
        ...(options as Omit<AgentOptions, keyof Delegation>),
        ...delegation(this),
        jobs,
        owner,
      }),
      wake: ({ text }) => this.wake(text),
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

  /** Has the model take a step with this runtime event. */
  wake(text: string): void {
    this.record({ type: 'input', from: 'runtime', text })
    this.send({ type: 'jobs.finished' })
  }

  /** Leaves every call with a result, and all that a person saw in the log. */
  endTurn(ending: Omit<Extract<NewEntry, { type: 'turn.ended' }>, 'type'>): void {
    const last = this.view.exchanges.at(-1)
    const owed = last ? callsIn(last).length : 0
    for (let index = last?.results.length ?? 0; index < owed; index++) {
      this.record({ type: 'result', ...(this.calls[index]?.result ?? { output: interrupted }) })
    }
    if (this.textSoFar) this.record({ type: 'reply', content: [{ type: 'text', text: this.textSoFar }] })
    this.calls = []
    this.textSoFar = ''
    this.unfinishedReplies = 0
    this.record({ type: 'turn.ended', ...ending })
    attempt(() => this.log.flush())
  }

  liveJobs(): string {
    const live = this.jobs.list(this.owner).filter(({ finishedAt }) => finishedAt === undefined)
    const lines = live.map((job) => jobLine(job))
    return live.length > 0 ? `Your live jobs are:\n${lines.join('\n')}` : 'You have no live jobs.'
  }

  /** From here on nothing is written, so another agent may take the log at once. */
  close(): void {
    if (!this.#open) return
    this.#endUnfinishedTurn()
    this.#open = false
    this.log.release()
  }

  #resume(): void {
    const { entries } = this.log
    this.#endUnfinishedTurn()
    const ids = entries.flatMap(jobIdsIn)
    if (ids.length === 0) return
    this.jobs.reserveIds(ids)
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
