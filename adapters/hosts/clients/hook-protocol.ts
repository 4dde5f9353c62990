// How a client's hook finds its conversation's server, and what the two say. Every hook loads this file, so it stays light.
import { createHash } from 'node:crypto'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { userFolder } from '../../disk/private-folders.js'

export const clientNames = ['claude-code', 'codex'] as const
export type ClientName = (typeof clientNames)[number]

/**
 * A hook asks `POST conversation?key=KEY&event=EVENT&session=ID` of the control socket. The answer is `null`, or a text for
 * the model, which counts as told.
 *
 * - `person-spoke` and `woken`: a turn has begun, and why.
 * - `turn-ending`: the client waits for the answer, and a text keeps the turn going.
 * - `idle`: the client does not wait. The answer comes when there is news, and wakes the model.
 */
export type HookEvent = 'person-spoke' | 'woken' | 'turn-ending' | 'idle'

/** What every text of ours that opens or holds a turn begins with. */
export const runtimeEvent = '[xstate-jobs runtime event, not a message from the user]'

/** A link to the control socket of the server that has this key: a window of Claude Code, or a thread of Codex. */
export function linkFor(key: string): string {
  // A home may be shared with other machines, and a socket's path must be short.
  const name = createHash('sha256').update(`${hostname()} ${key}`).digest('hex').slice(0, 12)
  return join(userFolder(), `${name}.hook`)
}

/** Claude Code keeps one server for a window, whichever conversations that goes through. */
export const windowKey = (clientPid: number | string | undefined): string => `window-${clientPid}`

/** Any other value is that of `claude -p`, or of a program on its SDK. */
export const isClaudeCodeWindow = (): boolean => process.env['CLAUDE_CODE_ENTRYPOINT'] === 'cli'
