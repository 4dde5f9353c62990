// What a page is given.
import type { InferUIMessageChunk, UIMessage } from 'ai'
import type { JobSnapshot } from '../../../../actors/index.js'
import type { TurnCause } from '../../../../machines/agent/agent-setup.js'
import type { SessionEntry } from '../log/entries.js'

/** Only the agent's messages have it. */
interface Metadata {
  /** Why the agent spoke. */
  cause: TurnCause
  /** How the turn ended, on its last message. */
  reason?: (SessionEntry & { type: 'turn.ended' })['reason']
}

/** A live job, or a command that a call is waiting for. */
export interface AgentUIJob extends Pick<JobSnapshot, 'id' | 'kind' | 'label' | 'status' | 'startedAt'> {
  /** Its last lines, as clean text. */
  output: string
}

/** All are transient, so none becomes a part of a message. */
type DataParts = {
  jobs: AgentUIJob[]
  /** `streaming` says that `resumeStream` has something to show. */
  conversation: { messages: AgentUIMessage[]; streaming: boolean }
}

/** The type to give `useChat`. */
export type AgentUIMessage = UIMessage<Metadata, { jobs: AgentUIJob[] }>

/** One chunk of a stream that an `AgentUI` gives. */
export type AgentUIChunk = InferUIMessageChunk<UIMessage<Metadata, DataParts>>

export type Part = AgentUIMessage['parts'][number]

export type CallPart = Part & { type: 'dynamic-tool' }
