// Claude Code is woken by a hook that runs in the background from the end of a turn until there is news.
import { noticesRideAlong, type Client } from '../mcp/client.js'
import type { Conversation } from '../mcp/conversation.js'
import { ownJobs } from '../tools/context.js'
import { isClaudeCodeWindow, runtimeEvent, windowKey } from './hook-protocol.js'
import type { HookHandler, HookRoutes } from './hook-routes.js'
import { LastCall } from './last-call.js'

const youWillBeWoken =
  'If a job ends while you are idle, its notice wakes you. ' +
  'So if you have nothing else to do, end your turn rather than wait.'

/** Claude Code gives up on a call that has been silent for 30 minutes. */
const longestWaitMs = 29 * 60_000
const answerMs = 10_000

export function claudeCode(hooks: HookRoutes): Client {
  const callLimitMs = Number(process.env['MCP_TOOL_TIMEOUT']) || Infinity
  return {
    howNoticesCome: isClaudeCodeWindow() && hooks.socket ? youWillBeWoken : noticesRideAlong,
    maxWaitMs: Math.min(longestWaitMs, Math.max(callLimitMs - answerMs, Math.ceil(callLimitMs / 2))),
    join({ first: window }) {
      hooks.open(windowKey(process.ppid), hookHandlerFor(window))
      return () => {
        // After `/clear` or `/resume` this variable is out of date, and the hooks have said so.
        if (!window.hasBegun) window.begin(process.env['CLAUDE_CODE_SESSION_ID'])
        return window
      }
    },
  }
}

function hookHandlerFor(conversation: Conversation): HookHandler {
  const { notices } = conversation.tools
  const lastCall = new LastCall(conversation)
  /** Answers the hook that is waiting, if there is one. Only then does the conversation count as idle. */
  let answer: ((text?: string) => void) | undefined
  conversation.wake = (notice) => answer!(marked(conversation.takeNews(notice)))

  const untilNews = (signal: AbortSignal) =>
    new Promise<string | undefined>((resolve) => {
      const onAbort = (): void => answer!()
      answer = (text) => {
        answer = undefined
        signal.removeEventListener('abort', onAbort)
        notices.busy()
        resolve(text)
      }
      signal.addEventListener('abort', onAbort)
      notices.idle()
    })

  return ({ event, session, signal }) => {
    conversation.begin(session)
    if (event === 'person-spoke') notices.personSpoke()
    if (event === 'turn-ending') {
      const warning = lastCall.take()
      const notice = notices.take()
      return notice || warning ? marked([...conversation.takeNews(notice), warning ?? []].flat()) : undefined
    }
    if (event !== 'idle' || signal.aborted) return undefined
    // Each turn's end starts another hook, and Claude Code ends none of them.
    answer?.()
    const mayHaveNews = ownJobs(conversation.context).some(
      (job) => job.finishedAt === undefined || !job.reported,
    )
    return mayHaveNews ? untilNews(signal) : undefined
  }
}

const marked = (texts: string[]): string => [runtimeEvent, ...texts].join('\n')
