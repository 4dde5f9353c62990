// Codex is woken by `codex queue`. A queued message cannot be taken back, so hooks say when the thread is idle.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { exitCodeOf } from '../../producers/shell/exit-code.js'
import { stoppedByPerson } from '../control/route.js'
import { conversationIdOf, type CallMeta, type Client } from '../mcp/client.js'
import type { Conversation } from '../mcp/conversation.js'
import type { NoticeBatch } from '../tools/notice-text.js'
import { runtimeEvent } from './hook-protocol.js'
import type { HookHandler, HookRoutes } from './hook-routes.js'
import { LastCall } from './last-call.js'
import { codexCallLimitMs } from './plugin.js'

const waitUnlessTold =
  'Notices of finished jobs arrive with the result of your next call to any of these tools. ' +
  'If you have nothing else to do, call job_wait rather than ending your turn, unless a runtime event has said that you will be woken.'

const cannotBeWoken =
  'Nothing can wake you in this run. Call job_wait for the jobs that matter before you end your turn.'

const answerMs = 60_000
const queueTimeoutMs = 30_000

export function codex(hooks: HookRoutes): Client {
  const known = new WeakSet<Conversation>()
  return {
    howNoticesCome: waitUnlessTold,
    maxWaitMs: codexCallLimitMs - answerMs,
    join: (conversations) => (meta) => {
      const threadId = conversationIdOf(meta)
      const conversation = conversations.get(threadId)
      if (known.has(conversation)) return conversation
      known.add(conversation)
      const handler = isExec(meta) ? holding(conversation) : waking(conversation)
      const isReached = threadId !== undefined && hooks.open(threadId, handler)
      if (!isReached || isExec(meta)) conversation.owed.push(cannotBeWoken)
      return conversation
    },
  }
}

/** `codex exec` ends without running what is queued. */
function isExec(meta: CallMeta): boolean {
  return (meta['x-codex-turn-metadata'] as { turn_trigger?: unknown } | undefined)?.turn_trigger === 'exec'
}

function waking(conversation: Conversation): HookHandler {
  const { notices } = conversation.tools
  conversation.wake = async (batch) => {
    const message = `${runtimeEvent} ${briefOf(batch)}`
    // Before the message is out, as the turn that it opens may end before the command has.
    notices.busy()
    try {
      const args = ['queue', '--thread', conversation.id!, '--message', message]
      await promisify(execFile)('codex', args, { timeout: queueTimeoutMs })
    } catch (error) {
      notices.idle()
      throw error
    }
    keepTheRest(conversation, batch)
  }
  return ({ event }) => {
    if (event === 'person-spoke') notices.personSpoke()
    if (event === 'turn-ending') notices.idle()
    else notices.busy()
    return undefined
  }
}

function holding(conversation: Conversation): HookHandler {
  const lastCall = new LastCall(conversation)
  return ({ event }) => {
    if (event !== 'turn-ending') return undefined
    const warning = lastCall.take()
    const batch = conversation.tools.notices.take()
    if (batch) keepTheRest(conversation, batch)
    return batch || warning
      ? [runtimeEvent, batch && briefOf(batch), warning].filter(Boolean).join(' ')
      : undefined
  }
}

/** Codex gives the model our text as the person's own message, so it has nothing that a job or its label says. */
function briefOf({ jobs, notifying = [], atPrompt = [] }: NoticeBatch): string {
  const facts = [
    ...jobs.map((job) => {
      const exitCode = exitCodeOf(job)
      const byPerson = job.status === 'killed' && job.detail?.startsWith(stoppedByPerson)
      const how = [job.status, exitCode !== undefined && `exit code ${exitCode}`, byPerson && stoppedByPerson]
      return `${job.id} finished: ${how.filter(Boolean).join(', ')}.`
    }),
    ...notifying.map(({ id }) => `${id} printed lines that match notify_on.`),
    ...atPrompt.map(({ id }) => `${id} is waiting for input.`),
  ]
  if (facts.length === 0) return 'A background job has news. Call job_list.'
  return `Background jobs: ${facts.join(' ')} Call job_output to read more.`
}

/** An ending can be read with `job_output`. The rest of a notice is only in its text, which the next answer carries. */
function keepTheRest(conversation: Conversation, { jobs, notifying, text }: NoticeBatch): void {
  if (notifying || 'dropped' in jobs || jobs.length === 0) conversation.owed.push(text)
}
