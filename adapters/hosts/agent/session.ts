import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import type { AnyActorRef } from 'xstate'
import { JobError, type JobRegistry, type Owner } from '../../../actors/index.js'
import type { AgentEvent, TurnCause } from '../../../machines/agent/agent-setup.js'
import type { GoalStatus } from '../../../machines/agent/goal-machine.js'
import { attempt } from '../../flow/attempt.js'
import { messageOf } from '../../text/wording.js'
import type { Part, Parts } from './loaded-plugin.js'
import { jobIdsIn, lastIndexOf, unfinishedGoal, waitingCallsIn, type NewEntry } from './log/entries.js'
import { offeredName } from './log/messages.js'
import type { WritableLog } from './log/session-log.js'
import { interrupted, neverBegan } from './log/tool-output.js'
import { tokensIn, type Usage } from './log/usage.js'
import { callsIn, View } from './log/view.js'
import type { AgentNews } from './news.js'
import type { Decision } from './options.js'
import { PluginSet } from './plugin-set.js'
import type { AgentOptions, Plugin, PluginHost } from './plugin.js'
import type { AgentTool } from './tool.js'

export interface PendingCall {
  id: string
  name: string
  input: unknown
  /** Why the call cannot be made: an unknown tool, wrong arguments, or an unfinished reply. */
  problem?: string | undefined
  /** It has its permission, and may be running. */
  permitted?: true
  /** Waits here until the results before it have been recorded. */
  result?: Result
}

export type Result = Omit<Extract<NewEntry, { type: 'result' }>, 'type'>

/** A tool of the host's own has no part. */
export interface KnownTool {
  tool: AgentTool
  part?: Part<'tool'>
}

/** What one running agent holds beside its chart: its owner, its plugins and its log. */
export class Session {
  readonly view: View
  readonly plugins: PluginSet
  /** A person is asked one question at a time. */
  readonly questions = pLimit(1)
  readonly warned = new Set<string>()
  /** Takes the `approval.answer` to the question in the chart's context. */
  answer: ((decision: Decision) => void) | undefined
  /** Resolves once the log has been read. */
  ready: Promise<unknown> | undefined
  /** The tools as they were when the step began, and its entry for the log. */
  step = { tools: new Map<string, KnownTool>(), entry: { type: 'step' } as NewEntry }
  /** The calls of the latest reply. Only this memory leads to a call being run; the log never does. */
  calls: PendingCall[] = []
  callsEnded: Promise<unknown> = Promise.resolve()
  /** Raised when the model's own count shows that the conversation is denser. */
  tokensPerByte = 1 / 4
  /** Lowered when the provider refuses a request as too long. */
  windowBytes = Infinity
  /** What listeners have been told of a reply that is not in the log yet. */
  textSoFar = ''
  /** The reply of a step that has yet to end. */
  reply: { text: string; usage: Usage } | undefined
  /** How many replies in a row were cut off or filtered. */
  unfinishedReplies = 0
  isOpen = true
  /** Its actor has stopped, and React may yet start it again. */
  isStopped = false
  #atStart = true
  #backlog: (() => void)[] | undefined = []
  #poll: { woken: TurnCause | false } | undefined

  constructor(
    readonly agent: AnyActorRef,
    readonly options: AgentOptions,
    readonly log: WritableLog,
    readonly jobs: JobRegistry,
    readonly owner: Owner,
    hostFor: (session: Session, share: Owner, atStart: boolean) => PluginHost,
  ) {
    setMaxListeners(0, owner.signal)
    this.view = new View(log.entries)
    this.plugins = new PluginSet({
      shareFor: (name) => jobs.shareOwner(owner, `the plugin ${name} was removed`),
      hostFor: (share) => hostFor(this, share, this.#atStart),
      warn: (message) => this.warn(message),
      admit: (part) => this.#admit(part),
      added: ({ kind }) => kind === 'whenIdle' && this.send({ type: 'idle.awaited' }),
      changed: (name, status, error) => {
        if (this.#atStart && status === 'active') return
        this.tell({ type: 'plugin.changed', name, status, ...(status === 'failed' && { error }) })
      },
    })
  }

  /** Resumes the log, and loads the plugins. */
  open(plugins: readonly Plugin[]): void {
    const begin = (): void => {
      if (!this.isOpen) return
      this.#resume()
      if (!this.owner.signal.aborted) this.plugins.add(plugins)
      this.#atStart = false
      const backlog = this.#backlog ?? []
      this.#backlog = undefined
      for (const work of backlog) work()
    }
    this.ready = this.log.load()?.then(begin)
    if (this.ready) this.ready.catch((error: unknown) => this.send({ type: 'session.failed', error }))
    else begin()
  }

  /** Does the work now, or else in its turn once the log has been read. */
  whenReady(work: () => void): void {
    if (this.#backlog) this.#backlog.push(work)
    else work()
  }

  /** The plugins' tools, and then the host's. */
  tools(): Map<string, KnownTool> {
    return new Map<string, KnownTool>([
      ...Array.from(
        this.plugins.each('tool'),
        (part) => [part.value.name, { tool: part.value.tool, part }] as const,
      ),
      ...Object.entries(this.options.tools ?? {}).map(([name, tool]) => [name, { tool }] as const),
    ])
  }

  tokensLeft(): number {
    const { tokenBudget = Infinity } = this.options
    const { usage } = this.log
    const budget = typeof tokenBudget === 'function' ? tokenBudget(usage) : tokenBudget
    if (typeof budget === 'number' && !Number.isNaN(budget)) return budget - tokensIn(usage)
    throw new JobError('invalid-argument', 'invalid tokenBudget: its function must give a number at once')
  }

  record(entry: NewEntry): void {
    if (!this.isOpen) return
    this.log.append(entry)
    if (entry.type === 'goal') this.#showGoal(entry.status)
    if ('usage' in entry && entry.usage)
      this.tell({ type: 'usage.changed', usage: entry.usage, total: this.log.usage })
  }

  send(event: AgentEvent): void {
    if (this.isOpen && this.agent.getSnapshot().status === 'active') this.agent.send(event)
  }

  tell(news: AgentNews): void {
    this.send({ type: 'news', news })
    this.plugins.hear(news)
  }

  warn(message: string): void {
    const { onWarning = (text: string) => console.warn(`xstate-jobs: ${text}`) } = this.options
    Promise.resolve(attempt(() => onWarning(message))).catch(() => {})
    // Not for the plugins, since a listener that threw would be told of it without end.
    this.send({ type: 'news', news: { type: 'warning', message } as AgentNews })
  }

  note(text: string): void {
    this.record({ type: 'input', from: 'runtime', text })
  }

  wake(text: string, cause: TurnCause): void {
    this.note(text)
    if (this.#poll) this.#poll.woken ||= cause
    else this.send({ type: 'woken', cause })
  }

  /** Calls those that have waited for an idle agent, until one wakes it. */
  poll(): void {
    const poll = (this.#poll = { woken: false as TurnCause | false })
    for (const part of Array.from(this.plugins.each('whenIdle'))) {
      if (poll.woken) this.send({ type: 'idle.awaited' })
      else if (part.from.parts.delete(part)) void part.from.contain(part.value)
    }
    this.#poll = undefined
    this.send({ type: 'polled', ...poll })
  }

  endStep(): void {
    const { reply } = this
    this.reply = undefined
    if (reply) this.tell({ type: 'step.ended', usage: reply.usage, total: this.log.usage })
  }

  /** Leaves every call with a result, and all that a person saw in the log. */
  endTurn(ending: Omit<Extract<NewEntry, { type: 'turn.ended' }>, 'type'>): void {
    const last = this.view.exchanges.at(-1)
    const owed = last ? callsIn(last).length : 0
    const waiting = waitingCallsIn(this.log.entries)
    for (let index = last?.results.length ?? 0; index < owed; index++) {
      const output = waiting.includes(index) ? neverBegan : interrupted
      this.record({ type: 'result', ...(this.calls[index]?.result ?? { output }) })
    }
    if (this.textSoFar) this.record({ type: 'reply', content: [{ type: 'text', text: this.textSoFar }] })
    this.calls = []
    this.textSoFar = ''
    this.unfinishedReplies = 0
    this.record({ type: 'turn.ended', ...ending })
    // A failed turn has told of it already.
    this.log.flush().catch((error: unknown) => ending.reason === 'failed' || this.warn(messageOf(error)))
  }

  endUnfinishedTurn(): void {
    const { entries } = this.log
    if (lastIndexOf(entries, 'step') > lastIndexOf(entries, 'turn.ended'))
      this.endTurn({ reason: 'interrupted' })
  }

  /** From here on nothing is written, so another agent may take the log at once. */
  close(): void {
    if (!this.isOpen) return
    this.endUnfinishedTurn()
    this.isOpen = false
    this.log.release()
    void this.plugins.close()
  }

  #resume(): void {
    this.endUnfinishedTurn()
    this.jobs.reserveIds(this.log.entries.flatMap(jobIdsIn))
    this.#showGoal('paused')
  }

  #showGoal(status: GoalStatus): void {
    const goal = unfinishedGoal(this.log.entries)
    this.send({ type: 'logged.goal', goal: goal && { ...goal, status } })
  }

  #admit({ kind, value }: Part<keyof Parts>): void {
    if (kind !== 'tool') return
    const offered = offeredName((value as Parts['tool']).name)
    if ([...this.tools().keys()].some((name) => offeredName(name) === offered)) {
      throw new JobError('invalid-argument', `the agent has a tool named ${offered} already`)
    }
  }
}
