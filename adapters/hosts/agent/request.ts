import type { Progress } from '../../../machines/agent/agent-setup.js'
import { redact } from '../../credentials/withhold.js'
import { clip, messageOf } from '../../text/wording.js'
import { ask, usageOf, type Answer } from './ask.js'
import { compactBelow } from './compaction.js'
import { thinkingDropped, type NewEntry } from './log/entries.js'
import { offeredName } from './log/messages.js'
import { isOurs, View } from './log/view.js'
import type { Listener } from './middleware.js'
import { promptOf, promptSize } from './prompt.js'
import { isAboutMedia, isAboutThinking, isPaused, isTooLong, whyUnfinished } from './refusals.js'
import type { PendingCall, Session } from './session.js'

/** A model whose calls are cut off this often in a row is not going to make them fit. */
const mostUnfinishedReplies = 3

/** One model request. The reply is recorded, and its calls are left for the next state to run. */
export async function request(session: Session, signal: AbortSignal): Promise<Progress> {
  const answer = await acceptedAnswer(session, signal)
  const promptBytes = promptSize(session)
  const usage = usageOf(session, answer, promptBytes)
  session.tokensPerByte = Math.max(1 / 4, (answer.usage.inputTokens ?? 0) / promptBytes)
  const content = answer.response.messages.find((message) => message.role === 'assistant')?.content
  // What is not kept has been paid for all the same.
  const unkept = { type: 'usage', usage, by: 'reply' } as const
  if (signal.aborted) session.record(unkept)
  signal.throwIfAborted()

  session.textSoFar = ''
  session.reply = { text: answer.text, usage }
  session.calls = answer.toolCalls.filter(isOurs).map((call) => pendingCall(session, call))
  session.record(Array.isArray(content) ? { type: 'reply', content, usage } : unkept)

  const why = whyUnfinished(answer)
  session.unfinishedReplies = why ? session.unfinishedReplies + 1 : 0
  if (why) refuseUnfinished(session, why, answer.finishReason === 'length')
  return { text: answer.text, calls: session.calls.length > 0, goesOn: isPaused(answer) }
}

/**
 * A request that is refused for its length, its media or its old thinking would be refused for ever, so it is made
 * smaller. Media and thinking are left out for good only once that is seen to help.
 */
async function acceptedAnswer(session: Session, signal: AbortSignal): Promise<Answer> {
  const listener: Listener = {
    onPiece(type, text) {
      if (type === 'text') session.textSoFar += text
      session.tell({ type, text })
    },
    onRetry(error) {
      session.textSoFar = ''
      session.tell({ type: 'retry', error })
    },
  }
  const omissions: NewEntry[] = []
  for (;;) {
    const view = omissions.length > 0 ? new View([...session.log.entries, ...omissions]) : session.view
    try {
      const answer = await ask(session, promptOf(session, view), signal, listener)
      for (const omission of omissions) session.record(omission)
      return answer
    } catch (error) {
      if (signal.aborted || session.textSoFar) throw error
      if (isTooLong(error) && (await compactBelow(session, promptSize(session), signal))) continue
      const omission = omissionFor(error, view)
      if (!omission) throw error
      omissions.push(omission)
    }
  }
}

function omissionFor(error: unknown, view: View): NewEntry | undefined {
  if (view.hasThinking && isAboutThinking(error)) return thinkingDropped
  if (!view.hasMedia || !(isTooLong(error) || isAboutMedia(error))) return undefined
  const note = `left out because the provider refused it: ${clip(redact(messageOf(error)), 200)}`
  return { type: 'media.dropped', note }
}

function pendingCall(session: Session, call: Answer['toolCalls'][number]): PendingCall {
  const names = [...session.step.tools.keys(), ...session.tools().keys()]
  return {
    id: call.toolCallId,
    name: names.find((name) => offeredName(name) === call.toolName) ?? call.toolName,
    input: call.input as unknown,
    problem: call.invalid ? clip(messageOf(call.error), 2000) : undefined,
  }
}

/** Half a call must not run, and half an answer must not pass for one. Both stay in the log. */
function refuseUnfinished(session: Session, why: string, tooLong: boolean): void {
  const advice = tooLong ? ' Do the work in smaller calls.' : ''
  for (const call of session.calls) {
    call.problem = `The call did not run, because your reply is unfinished: ${why}.${advice}`
    call.result = { output: { type: 'error-text', value: call.problem } }
  }
  if (session.calls.length > 0 && session.unfinishedReplies < mostUnfinishedReplies) return
  const remedy = tooLong ? '; raise settings.maxOutputTokens, or ask for the rest' : ''
  throw new Error(`the model's reply is unfinished: ${why}${remedy}`)
}
