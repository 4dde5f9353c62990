import type { Conversation } from './conversation.js'
import type { Conversations } from './conversations.js'

/** The `_meta` of a tool call. */
export type CallMeta = Readonly<Record<string, unknown>>

/** What the server knows of the program at the other end. */
export interface Client {
  /** Tells the model whether to wait for its jobs or to end its turn. */
  readonly howNoticesCome: string
  /** The longest wait that its limit on a call leaves time for. */
  readonly maxWaitMs: number
  /** Called once, as the server starts. It gives the function that says whose call a call is. */
  join(conversations: Conversations): (meta: CallMeta) => Conversation
}

export const noticesRideAlong =
  'Notices of finished jobs arrive only with the result of your next call to any of these tools. ' +
  'If you have nothing else to do, call job_wait rather than ending your turn.'

/** Codex names the conversation in each call, and Claude Code in the server's environment. */
export function conversationIdOf({ threadId }: CallMeta): string | undefined {
  return typeof threadId === 'string' && threadId
    ? threadId
    : process.env['CLAUDE_CODE_SESSION_ID'] || undefined
}

/** A client that has none of our hooks, and so cannot be woken. */
export const anyClient: Client = {
  howNoticesCome: noticesRideAlong,
  // Many clients give up on a call at 60 s.
  maxWaitMs: 50_000,
  join: (conversations) => (meta) => conversations.get(conversationIdOf(meta)),
}
