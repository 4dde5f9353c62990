import { format } from 'node:util'
import pLimit from 'p-limit'
import { clip, oneLine } from '../../text/wording.js'
import { jsonIn } from './json-in-answer.js'
import type { FromWorker, ToWorker } from './protocol.js'
import { parserFor } from './schema.js'
import { explain } from './source.js'

interface Surroundings {
  post(this: void, message: FromWorker): void
  keepAlive(this: void, keep: boolean): void
  realm: Pick<typeof globalThis, 'JSON' | 'Array'>
  maxAgents: number
  maxConcurrentAgents: number
}

interface Call {
  parse: ((value: unknown) => unknown) | undefined
  resolve(value: unknown): void
  reject(error: Error): void
}

type Stage = (previous: unknown, item: unknown, index: number) => unknown

const mostItems = 4096
const longestLineBytes = 4000
const longestPrompt = 1024 * 1024

/** The functions that a script calls. They run in the worker, as does all that depends on what the script says. */
export function createScriptApi({ post, keepAlive, realm, maxAgents, maxConcurrentAgents }: Surroundings) {
  const calls = new Map<number, Call>()
  // Calls wait their turn here, where their prompts count towards the script's memory.
  const inPool = pLimit(maxConcurrentAgents)
  let agents = 0
  let ending: Error | undefined

  /** The job hears of it before the script does, so no `catch` can carry on. */
  function fatal(why: string): never {
    ending ??= new Error(why)
    post({ type: 'fatal', message: explain(ending) })
    throw ending
  }

  function agent(prompt: unknown, options?: unknown): Promise<unknown> {
    if (ending) throw ending
    if (typeof prompt !== 'string' || prompt.trim() === '')
      fatal('agent() needs a prompt: a string with text in it')
    if (prompt.length > longestPrompt) fatal(`a prompt may have at most ${longestPrompt} characters`)
    const { label, schema, ...unknown } = (options ?? {}) as { label?: unknown; schema?: unknown }
    if (typeof (options ?? {}) !== 'object' || Object.keys(unknown).length > 0) {
      fatal(`the options of agent() are { label, schema }, but it got ${oneLine(format('%O', options), 200)}`)
    }
    if (++agents > maxAgents) fatal(`a workflow may start at most ${maxAgents} agents`)
    const call = agents
    const parse = schema === undefined || schema === null ? undefined : parserFor(schema, fatal)
    const demand = parse
      ? `\n\nAnswer with JSON alone, valid against this JSON Schema:\n${JSON.stringify(schema)}`
      : ''
    const name = oneLine(format('%s', label ?? ''), 120) || oneLine(prompt, 60) || 'agent'
    return inPool(() => {
      if (ending) throw ending
      post({ type: 'agent', call, prompt: prompt + demand, label: name, validates: Boolean(parse) })
      keepAlive(true)
      return new Promise((resolve, reject) => calls.set(call, { parse, resolve, reject }))
    })
  }

  function parallel(thunks: unknown, options?: unknown): Promise<unknown[]> {
    const list = listOf('parallel', thunks)
    // Not a number, which is the index in `groups.map(parallel)`.
    if (options && typeof options !== 'number')
      fatal('parallel() takes one array; the host limits concurrency')
    if (!list.every((thunk) => typeof thunk === 'function')) {
      fatal('parallel() takes functions, not promises: write () => agent(…)')
    }
    return each('parallel', list, (thunk) => (thunk as () => unknown)())
  }

  function pipeline(items: unknown, ...stages: unknown[]): Promise<unknown[]> {
    if (stages.length === 0 || !stages.every((stage) => typeof stage === 'function')) {
      fatal('pipeline() takes an array and then one or more functions')
    }
    return each('pipeline', listOf('pipeline', items), async (item, index) => {
      let value = item
      for (const stage of stages as Stage[]) value = await stage(value, item, index)
      return value
    })
  }

  function listOf(name: string, items: unknown): unknown[] {
    if (!Array.isArray(items)) fatal(`${name}() takes an array first`)
    if (items.length > mostItems) fatal(`${name}() takes at most ${mostItems} items, but got ${items.length}`)
    return Array.from(items)
  }

  async function each(name: string, items: unknown[], work: (item: unknown, index: number) => unknown) {
    const attempts = items.map(async (item, index) => {
      try {
        return await work(item, index)
      } catch (error) {
        if (ending) throw ending
        log(`${name} item ${index} threw, and gives null: ${explain(error)}`)
        return null
      }
    })
    return realm.Array.from(await Promise.all(attempts))
  }

  const log = (...parts: unknown[]): void =>
    post({ type: 'log', message: clip(format(...parts), longestLineBytes) })

  function phase(title: unknown, work?: unknown): void {
    if (typeof work === 'function') fatal('phase() takes a title and runs nothing: write the work after it')
    post({ type: 'phase', title: oneLine(format('%s', title), 200) })
  }

  function receive(message: ToWorker): void {
    if (message.type === 'cancel') {
      ending ??= new Error('the workflow was cancelled')
      for (const call of calls.values()) call.reject(ending)
      calls.clear()
    } else if (message.type === 'validate') {
      post({ type: 'verdict', call: message.call, fault: faultIn(message.answer, calls.get(message.call)) })
    } else {
      const { answer } = message
      const call = calls.get(message.call)
      calls.delete(message.call)
      call?.resolve(
        call.parse && answer !== null ? realm.JSON.parse(JSON.stringify(jsonIn(answer, call.parse))) : answer,
      )
    }
    keepAlive(calls.size > 0)
  }

  const console = { log, debug: log, info: log, warn: log, error: log }
  const globals = { agent, parallel, pipeline, phase, log, console }
  return { globals, receive }
}

function faultIn(answer: string, call: Call | undefined): string | undefined {
  try {
    if (call?.parse) jsonIn(answer, call.parse)
    return undefined
  } catch (error) {
    return explain(error)
  }
}
