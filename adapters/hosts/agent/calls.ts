import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import type { JSONValue } from 'ai'
import { fromPromise, toPromise } from 'xstate'
import { callMachine, type CallEnding } from '../../../machines/agent/call-machine.js'
import { createUnder } from './actors.js'
import { asError } from './as-error.js'
import { toolsOnOffer } from './goal.js'
import { limitsOf, type AgentTool, type ToolCall } from './options.js'
import { askPerson, executionOf, isForeign, objectionTo, verdictOn } from './permission.js'
import type { PendingCall, Result, Session } from './session.js'
import { isError, plainText, storable, type Output } from './tool-output.js'

/** How long a cancelled turn waits for a tool that does not heed its signal. */
const abandonAfterMs = 10_000

/** Runs the calls of the latest reply, and records their results in the model's order. */
export async function runCalls(session: Session, signal: AbortSignal): Promise<void> {
  setMaxListeners(0, signal)
  const tools = toolsOnOffer(session)
  const pool = pLimit(limitsOf(session.options).maxParallelCalls)
  const together = ({ name }: PendingCall) => ['reads', 'delegates'].includes(tools[name]?.effect ?? '')
  const calls = [...session.calls]
  while (calls.length > 0) {
    session.log.flush()
    const next = calls.findIndex((call) => !together(call))
    const group = calls.splice(0, next === -1 ? calls.length : Math.max(1, next))
    const results = group.map((call) =>
      pool(async () => (call.result = await runCall(session, call, tools[call.name], signal))),
    )
    for (const result of results) session.record({ type: 'result', ...(await result) })
  }
}

async function runCall(
  session: Session,
  { id, name, input, problem }: PendingCall,
  tool: AgentTool | undefined,
  signal: AbortSignal,
): Promise<Result> {
  const call = { id, name, input, agentId: session.owner.id, signal }
  session.tell({ type: 'call.started', id, name, input })
  const ending: CallEnding =
    problem || !tool?.execute
      ? { status: 'failed', value: problem ?? `${name} cannot be called now.` }
      : await permitAndRun(session, call, tool)
  const result: Result =
    ending.status === 'done'
      ? (ending.value as Result)
      : { output: { type: 'error-text', value: explain(ending, signal) } }
  session.tell({ type: 'call.ended', id, name, ok: !isError(result.output) })
  return result
}

async function permitAndRun(session: Session, call: ToolCall, tool: AgentTool): Promise<CallEnding> {
  const { signal } = call
  if (signal.aborted) return { status: 'cancelled' }
  const actor = createUnder(
    session.agent,
    'call',
    callMachine.provide({
      actors: {
        policy: fromPromise(async () => verdictOn(session, call, tool)),
        approve: fromPromise(async () => askPerson(session, call)),
        guards: fromPromise(async () => objectionTo(session, call)),
        execute: fromPromise<unknown>(async () => execute(session, call, tool)),
      },
    }),
  )
  let timer: NodeJS.Timeout | undefined
  const cancel = (): void => {
    timer = setTimeout(() => actor.send({ type: 'abandon' }), abandonAfterMs)
    actor.send({ type: 'cancel' })
  }
  signal.addEventListener('abort', cancel)
  try {
    return await toPromise(actor.start())
  } finally {
    signal.removeEventListener('abort', cancel)
    clearTimeout(timer)
  }
}

async function execute(session: Session, call: ToolCall, tool: AgentTool): Promise<Result> {
  const input = call.input as never
  let value: unknown = await tool.execute!(input, executionOf(session, call))
  // A tool that yields gives its result last.
  if (Symbol.asyncIterator in Object(value)) for await (value of value as AsyncIterable<unknown>);
  const output: Output =
    (await tool.toModelOutput?.({ toolCallId: call.id, input, output: value as never })) ??
    (typeof value === 'string'
      ? { type: 'text', value }
      : { type: 'json', value: (value ?? null) as JSONValue })
  // An MCP server reports a failure in its result, and the SDK's client passes it on as a success.
  if (isForeign(tool) && (Object(value) as { isError?: unknown }).isError === true) {
    return { output: { type: 'error-text', value: plainText(output, 'not shown') } }
  }
  const ours = Object.hasOwn(session.jobTools.tools, call.name)
  return { output: storable(output), jobId: ours ? (value as Result).jobId : undefined }
}

function explain({ status, value }: CallEnding, signal: AbortSignal): string {
  if (status === 'denied') return `The call was denied, and did not run. ${asError(value).message}`
  if (status === 'cancelled') return 'The turn was cancelled, and the call did not run.'
  return signal.aborted
    ? 'The turn was cancelled while the call ran. It may have run in part.'
    : asError(value).message
}
