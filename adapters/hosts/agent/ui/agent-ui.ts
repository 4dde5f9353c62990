import type { Subscription } from 'xstate'
import { JobError } from '../../../../actors/index.js'
import type { AgentCommand, PluginHost } from '../plugin.js'
import { readRequest, refusal } from './chat-request.js'
import { Conversation } from './conversation.js'
import type { AgentUIChunk, AgentUIMessage } from './message.js'
import { answerStream, messageStream, updateStream } from './streams.js'

/** An agent as `useChat` needs it. Cancelling a stream, or not reading it, has no effect on the agent. */
export interface AgentUI {
  /** The conversation now, with the reply that is being written and the open question. */
  messages(this: void): AgentUIMessage[]
  /** Takes the body that `useChat` posts, and streams the reply. It throws a `JobError` if it refuses the body. */
  sendMessages(this: void, body: unknown): ReadableStream<AgentUIChunk>
  /** The message that is being written, from its start, or `null` if there is none. */
  reconnectToStream(this: void): ReadableStream<AgentUIChunk> | null
  /** For a page that is not streaming: the conversation and its jobs, now and after each change, until the agent ends. */
  updates(this: void): ReadableStream<AgentUIChunk>
}

type Agent = PluginHost['ref']

const made = new WeakMap<Agent, Promise<AgentUI>>()

const ended = () => new JobError('closed', 'the agent has ended; create another with the same log')

/**
 * Makes the server's side of `useChat` for an agent. It resolves once the agent has started and read its log. A
 * second call gives the same object, which serves all the agent's pages.
 */
export function createAgentUI(agent: Agent): Promise<AgentUI> {
  if (!made.has(agent)) made.set(agent, attach(agent))
  return made.get(agent)!
}

async function attach(agent: Agent): Promise<AgentUI> {
  const { status, error } = agent.getSnapshot()
  if (status !== 'active') throw error ?? ended()
  let subscription: Subscription | undefined
  return new Promise<AgentUI>((resolve, reject) => {
    subscription = agent.subscribe({ error: reject, complete: () => reject(ended()) })
    agent.send({
      type: 'plugin.add',
      plugin: {
        name: 'xstate-jobs/ui',
        inherited: false,
        setup: (add, host) => resolve(uiOf(agent, new Conversation(add, host))),
      },
    })
  }).finally(() => subscription?.unsubscribe())
}

function uiOf(agent: Agent, conversation: Conversation): AgentUI {
  return {
    messages: () => conversation.look().messages,
    sendMessages(body) {
      if (!conversation.isOpen || !agent.getSnapshot().matches('open')) throw ended()
      const { command, asked } = readRequest(body, conversation.question?.id)
      sendOrThrow(agent, command)
      const { messages } = conversation.look()
      if (!asked) return messageStream(conversation, messages.findLastIndex(isPersons) + 1)
      const place = messages.findIndex(({ id }) => id === asked.id)
      // Only the message that a question has to itself is without metadata.
      return messages[place]?.metadata
        ? messageStream(conversation, place, asked.parts)
        : answerStream(conversation, asked.toolCallId, command.approved)
    },
    reconnectToStream() {
      const { messages, openId, streaming } = conversation.look()
      if (!streaming) return null
      return messageStream(
        conversation,
        openId ? messages.findIndex(({ id }) => id === openId) : messages.length,
      )
    },
    updates: () => updateStream(conversation),
  }
}

const isPersons = ({ role }: AgentUIMessage): boolean => role === 'user'

function sendOrThrow(agent: Agent, command: AgentCommand): void {
  let why: string | undefined
  const refusals = agent.on('refused', ({ message }) => (why = message))
  agent.send(command)
  refusals.unsubscribe()
  if (why) throw refusal(why)
}
