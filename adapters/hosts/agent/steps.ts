// The plugins' part in a turn: before each step, and before its end.
import type { Progress } from '../../../machines/agent/agent-setup.js'
import { unlessAborted } from './abort.js'
import { offer } from './prompt.js'
import type { Session } from './session.js'

const hasText = (value: unknown): value is string => typeof value === 'string' && value.trim() !== ''

export async function gather(session: Session, signal: AbortSignal): Promise<Progress> {
  const { plugins } = session
  session.endStep()
  await unlessAborted(signal, session.ready)
  await unlessAborted(signal, plugins.whenActive())
  if (session.tokensLeft() <= 0) return { spent: true }
  for (const { from, value: hook } of plugins.each('beforeStep')) {
    const text = await from.heed(signal, (either) => hook({ signal: either }))
    if (hasText(text)) session.note(text)
  }
  // A hook may have added a plugin.
  await unlessAborted(signal, plugins.whenActive())
  const step = await offer(session)
  signal.throwIfAborted()
  session.step = step
  return {}
}

export async function conclude(session: Session, signal: AbortSignal): Promise<Progress> {
  const { text } = session.reply!
  session.endStep()
  await unlessAborted(signal, session.plugins.whenActive())
  for (const { from, value: hook } of session.plugins.each('beforeTurnEnd')) {
    const more = await from.heed(signal, (either) => hook({ text, signal: either }))
    if (!hasText(more)) continue
    session.note(more)
    return { goesOn: true }
  }
  return { text }
}
