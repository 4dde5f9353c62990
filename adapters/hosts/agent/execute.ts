import type { JSONValue } from 'ai'
import { attempt } from '../../flow/attempt.js'
import { unlessAborted } from './abort.js'
import { isError, plainText, storable, type Output } from './log/tool-output.js'
import { executionOf, isForeign } from './permission.js'
import type { KnownTool, Result, Session } from './session.js'
import type { ToolCall } from './tool.js'

const outputType = /^((error-)?(text|json)|content)$/

/** Runs a permitted call within the plugins' hooks, of which the first is the outermost. */
export async function execute(session: Session, call: ToolCall, known: KnownTool): Promise<Result> {
  const hooks = [...session.plugins.each('aroundCall')]
  let jobId: string | undefined

  const from = async (index: number): Promise<Output> => {
    // A hook may have held the call until after its turn, or while a plugin went missing.
    if (index > 0) {
      await unlessAborted(call.signal, session.plugins.whenActive())
      call.signal.throwIfAborted()
    }
    const hook = hooks[index]
    if (!hook) {
      const { value, output } = await runTool(session, call, known)
      jobId = jobIn(session, value)
      return output
    }
    if (!hook.from.parts.has(hook)) return from(index + 1)
    let inner: Promise<Output> | undefined
    const given = (await hook.value(call, () => (inner = from(index + 1)))) ?? (await inner)
    if (typeof given === 'string') return { type: 'text', value: given }
    if (given && outputType.test(given.type) && 'value' in given) return given
    throw new Error(
      `aroundCall of the plugin ${hook.from.name} must call next, or give text or { type, value }`,
    )
  }

  const output = storable(await from(0))
  return { output, jobId, ...(known.tool.lasting && !isError(output) && { lasting: true }) }
}

async function runTool(
  session: Session,
  call: ToolCall,
  known: KnownTool,
): Promise<{ value: unknown; output: Output }> {
  const { tool } = known
  const input = call.input as never
  // A hook may have changed the input since the person saw it.
  const isAgreed = call.question !== undefined && call.question === tool.question?.(input)
  const execution = { ...executionOf(session, call, known), ...(isAgreed && { personAgreed: true }) }
  let value: unknown = await tool.execute!(input, execution)
  // A tool that yields gives its result last.
  if (Symbol.asyncIterator in Object(value)) for await (value of value as AsyncIterable<unknown>);
  const output: Output =
    (await tool.toModelOutput?.({ toolCallId: call.id, input, output: value as never })) ??
    (typeof value === 'string'
      ? { type: 'text', value }
      : { type: 'json', value: (value ?? null) as JSONValue })
  // An MCP server reports a failure in its result, and the SDK's client passes it on as a success.
  const failed = isForeign(tool) && (Object(value) as { isError?: unknown }).isError === true
  return { value, output: failed ? { type: 'error-text', value: plainText(output, 'not shown') } : output }
}

/** A tool says that it has started a job by giving its id, alone or as `jobId`. */
function jobIn({ jobs, owner }: Session, value: unknown): string | undefined {
  const { jobId = value } = Object(value) as { jobId?: unknown }
  return typeof jobId === 'string' && jobId.length < 100
    ? attempt(() => jobs.get(jobId, owner).id)
    : undefined
}
