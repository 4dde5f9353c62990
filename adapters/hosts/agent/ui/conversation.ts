import { EventEmitter, once } from 'node:events'
import { internalsOf } from '../../../../actors/internal.js'
import type { Question } from '../../../../machines/agent/agent-setup.js'
import type { PluginAdditions, PluginHost } from '../plugin.js'
import type { AgentUIJob, AgentUIMessage } from './message.js'
import { Words } from './parts.js'
import { denialKey, Transcript, type Denial } from './transcript.js'

const outputShown = { tailLines: 40, maxBytes: 4096 }

/** These change what a page shows, as do the events that are heard one by one below. */
const otherChanges = ['user.message', 'turn.started', 'call.ended', 'job.started', 'job.ended'] as const

/** The conversation at one moment. */
export interface Sight {
  messages: AgentUIMessage[]
  /** The message that may still grow. */
  openId: string | undefined
  /** A turn is going on, and nobody is being asked. */
  streaming: boolean
  /** It differs whenever more has changed than the words of the reply that is being written. */
  revision: string
  jobs: AgentUIJob[]
}

/** One agent as all its pages see it. It keeps the present state, and no queue for any page. */
export class Conversation {
  isOpen = true
  /** Counts the changes. */
  version = 0
  readonly #agent: PluginHost
  readonly #transcript: Transcript
  readonly #changes = new EventEmitter().setMaxListeners(0)
  #words = new Words()
  #started = 0

  constructor(add: PluginAdditions, agent: PluginHost) {
    this.#agent = agent
    this.#transcript = new Transcript(agent.log.entries)
    const changed = () => {
      this.version++
      this.#changes.emit('change')
    }
    for (const type of ['text', 'reasoning'] as const) {
      add.on(type, (piece) => {
        this.#words.add(piece)
        changed()
      })
    }
    for (const type of ['retry', 'step.ended', 'turn.ended'] as const) {
      add.on(type, () => {
        this.#words = new Words()
        this.#started = 0
        changed()
      })
    }
    add.on('call.started', () => {
      this.#started++
      changed()
    })
    for (const type of [...otherChanges, 'approval.requested', 'approval.ended'] as const)
      add.on(type, changed)
    add.undo(() => {
      this.isOpen = false
      changed()
    })
    recordDenials(add, agent)
  }

  /** The question that a page may answer. */
  get question(): Question | undefined {
    const { options, ref } = this.#agent
    return this.isOpen && options.approve === 'events' ? ref.getSnapshot().context.question : undefined
  }

  look(): Sight {
    const { question, isOpen } = this
    const { ref, log, owner } = this.#agent
    const streaming = isOpen && !question && ref.getSnapshot().matches({ open: { turn: 'busy' } })
    return {
      ...this.#transcript.read({ words: this.#words, started: this.#started, question, agentId: owner.id }),
      streaming,
      revision: [log.entries.length, this.#started, question?.id, streaming].join(),
      jobs: this.#liveJobs().map(({ id, kind, label, status, startedAt }) => {
        const output = this.#agent.jobs.peek(id, owner, outputShown).text
        return { id, kind, label, status, startedAt, output }
      }),
    }
  }

  /** Resolves when there may be more to see than at that version. A call or a job may print at any time. */
  async changedSince(version: number, signal: AbortSignal): Promise<void> {
    const isCalling = this.#started > 0 && !this.question
    if (version !== this.version || isCalling || this.#liveJobs().length > 0) return
    await once(this.#changes, 'change', { signal })
  }

  #liveJobs() {
    const { jobs, owner } = this.#agent
    return owner.signal.aborted ? [] : internalsOf(jobs).liveJobsOf(owner)
  }
}

/** A result does not say who refused its call, and a reload must still show that a person did. */
function recordDenials(add: PluginAdditions, agent: PluginHost): void {
  const refused = new Map<string, Denial>()
  let asked: Question | undefined
  add.on('approval.requested', (question) => (asked = question))
  add.on('approval.ended', ({ id, approved }) => {
    if (!approved && asked?.agentId === agent.owner.id)
      refused.set(asked.callId, { id, callId: asked.callId })
  })
  add.on('call.ended', ({ id, denied }) => {
    const value = refused.get(id)
    refused.delete(id)
    if (denied && value) agent.record({ type: 'data', key: denialKey, value })
  })
}
