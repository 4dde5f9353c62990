// What a person sees, derived from the log.
import type { Question, TurnCause } from '../../../../machines/agent/agent-setup.js'
import type { SessionEntry } from '../log/entries.js'
import { offeredName } from '../log/messages.js'
import type { AgentUIMessage, Part } from './message.js'
import { asking, asStep, denied, finished, inputParts, running, Words, type Call } from './parts.js'

/** The key of the entry which says that a person refused a call. */
export const denialKey = 'ui.denied'

export type Denial = Pick<Question, 'id' | 'callId'>

/** What a running agent knows beyond its log. */
export interface Unlogged {
  /** The reply that is being written. */
  words: Words
  /** How many calls of the latest reply have started. */
  started: number
  question?: Question | undefined
  /** The agent's owner id, which tells its own questions from a subagent's. */
  agentId?: string
}

/** A call, with the provider's id for it and its place in the open message. */
type PlacedCall = Call & { callId: string; index: number }

/** A log's entries as the messages of `useChat`. Runtime events, summaries and the errors of turns are left out. */
export function toUIMessages(entries: readonly SessionEntry[]): AgentUIMessage[] {
  return new Transcript(entries).read().messages
}

/** Follows a log, and applies each entry once. Ids come from places in the log, so they are the same in every run. */
export class Transcript {
  readonly #entries: readonly SessionEntry[]
  readonly #messages: AgentUIMessage[] = []
  #applied = 0
  /** The agent's message that may still grow. It ends with its turn, or at the step that takes in a person's message. */
  #open: AgentUIMessage | undefined
  /** Of the agent's next message. */
  #cause: TurnCause = 'wake'
  #awaitsReply = false
  /** The calls of the latest reply, and how many of them have a result. */
  #calls: PlacedCall[] = []
  #results = 0
  /** The calls in the open message that the provider answers itself. */
  #providerCalls: PlacedCall[] = []

  constructor(entries: readonly SessionEntry[]) {
    this.#entries = entries
  }

  read(unlogged: Unlogged = { words: new Words(), started: 0 }) {
    for (; this.#applied < this.#entries.length; this.#applied++) this.#apply(this.#entries[this.#applied]!)
    const { words, started, question, agentId } = unlogged
    const open = this.#open
    const due = this.#calls.slice(this.#results, Math.max(started, this.#results + 1))
    // A call that waits for its turn is not shown, since `useChat` sends no answer while another call looks unfinished.
    const parts = open?.parts.slice(0, due[0] && due.at(-1)!.index + 1) ?? []
    if (this.#awaitsReply) parts.push(...asStep(words.parts('streaming')))
    const messages = this.#messages.map((message) => (message === open ? { ...open, parts } : message))

    if (question) {
      // For the same reason a question is asked at its call only if nothing else is going on there.
      const call = due.length === 1 && this.#messages.at(-1) === open ? due[0] : undefined
      if (call && question.agentId === agentId && isAbout(question, call))
        parts[call.index] = asking(call, question)
      else messages.push(messageOf(question))
    }
    return { messages, openId: open?.id }
  }

  #apply(entry: SessionEntry): void {
    switch (entry.type) {
      case 'input':
        if (entry.from !== 'person') break
        this.#messages.push({ id: `message-${this.#applied}`, role: 'user', parts: inputParts(entry) })
        this.#cause = 'message'
        break
      case 'goal':
        if (this.#cause !== 'message') this.#cause = entry.status === 'active' ? 'goal' : 'wake'
        break
      case 'step':
        if (!this.#open || this.#cause === 'message') this.#begin()
        this.#awaitsReply = true
        break
      case 'reply':
        this.#addReply(entry.content)
        break
      case 'data':
        if (entry.key === denialKey) this.#deny(entry.value as Denial)
        break
      case 'result': {
        const call = this.#calls[this.#results++]
        if (call) this.#settle(call, finished(call, entry.output))
        break
      }
      case 'turn.ended': {
        const message = this.#open ?? this.#begin()
        message.metadata = { ...message.metadata!, reason: entry.reason }
        this.#open = undefined
        this.#calls = []
      }
    }
  }

  #begin(): AgentUIMessage {
    const metadata = { cause: this.#cause }
    this.#open = { id: `message-${this.#applied}`, role: 'assistant', metadata, parts: [] }
    this.#messages.push(this.#open)
    this.#cause = 'wake'
    this.#calls = []
    this.#providerCalls = []
    return this.#open
  }

  #addReply(content: (SessionEntry & { type: 'reply' })['content']): void {
    const { parts } = this.#open ?? this.#begin()
    const words = new Words()
    for (const part of content) if (part.type === 'text' || part.type === 'reasoning') words.add(part)
    const calls = content.filter((part) => part.type === 'tool-call')
    const said = words.parts('done')
    if (said.length + calls.length > 0) parts.push({ type: 'step-start' }, ...said)

    const place = ({ toolCallId: callId, toolName, input }: (typeof calls)[number]): PlacedCall => {
      // A provider may repeat its ids.
      const call = { toolCallId: `call-${this.#applied}-${parts.length}`, toolName, input }
      return { ...call, callId, index: parts.push(running(call)) - 1 }
    }
    this.#providerCalls.push(...calls.filter((call) => call.providerExecuted).map(place))
    this.#calls = calls.filter((call) => !call.providerExecuted).map(place)
    this.#results = 0
    this.#awaitsReply = false
    for (const { toolCallId, output } of content.filter((part) => part.type === 'tool-result')) {
      const call = this.#providerCalls.findLast(({ callId }) => callId === toolCallId)
      if (call) this.#settle(call, finished(call, output))
    }
  }

  #deny({ id, callId }: Denial): void {
    const call = this.#calls.slice(this.#results).find((each) => each.callId === callId)
    if (call) this.#settle(call, denied(call, id))
  }

  /** The first ending counts, so a denial outlasts the result that tells the model of it. */
  #settle({ index }: PlacedCall, ending: Part): void {
    const { parts } = this.#open!
    if ((parts[index] as { state: string }).state === 'input-available') parts[index] = ending
  }
}

/** A call may stand for another, as `job_restart` does for `bash`, and the person must then see that other. */
const isAbout = ({ callId, name }: Question, call: PlacedCall): boolean =>
  callId === call.callId && offeredName(name) === call.toolName

/** A question that is not asked at a call has a message of its own, until it is answered. */
function messageOf(question: Question): AgentUIMessage {
  const id = `question-${question.id}`
  const call = { toolCallId: id, toolName: question.name, input: question.input }
  return { id, role: 'assistant', parts: asStep([asking(call, question)]) }
}
