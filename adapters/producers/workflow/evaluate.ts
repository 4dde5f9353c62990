// The result of a script that may never say `return`.
import type { Context } from 'node:vm'
import { attempt } from '../../flow/attempt.js'
import { plainJson } from './plain-json.js'
import { compile, endsAtTopLevel, parses, programOf } from './source.js'

export interface Evaluation {
  value: unknown
  /** How many of the first agents may have answers that are not in the value, because the script did not return it. */
  earlierAgents: number
}

interface Api {
  /** What is in the script's scope. */
  globals: { args: unknown }
  agentsAsked(this: void): number
}

type Entry = (...parameters: unknown[]) => unknown

const statementStart = /(?<=[\n;][ \t]*)[\w$(]|(?<=\}[ \t]*)[\w$]/g
/** A name or a call, but not `list.push(…)` or an assignment, whose values are accidents. */
const meantAsResult = /^(?:await\s+)?(?:\(|(?:Promise|JSON)\.|[\w$]+[ \t]*(?:[(;\r\n]|\/\/|$))/
const mostCharactersParsed = 20_000_000

const entryNames = ['main', 'run', 'workflow']
const findEntry = entryNames.map((name) => `typeof ${name} === 'function' ? ${name} : `).join('')

/** Runs the script. Its result is what it returns, or else its default export, its last statement or its `main`. */
export async function evaluate(
  body: string,
  context: Context,
  { globals, agentsAsked }: Api,
): Promise<Evaluation> {
  const module = { exports: {} as { default?: unknown } }
  const { exports } = module
  const $end = { agentsAsked, earlierAgents: 0, last: undefined as unknown, entry: undefined as unknown }
  Object.assign(context, globals, { module, exports, $end })
  const program = programOf(`${keepingLast(body)}\n;$end.entry = ${findEntry}undefined; return $end`)
  const returned: unknown = await compile(program).runInContext(context)

  const call = async (entry: Entry): Promise<unknown> => {
    const parameter = parameterFor(entry, globals)
    return entry(parameter, parameter)
  }
  const resultOf = async (value: unknown): Promise<Evaluation> => ({
    value: await (isEntry(value) ? call(value) : value),
    earlierAgents: 0,
  })
  if (returned !== $end) return resultOf(returned)

  const last = await $end.last
  const exported: unknown =
    module.exports?.default ?? (module.exports === exports ? undefined : module.exports)
  const exportedEntry = [
    exported,
    ...entryNames.map((name) => (exported as Record<string, unknown> | null)?.[name]),
  ].find(isEntry)
  // A second call would pay for every agent again.
  if (exportedEntry && (agentsAsked() === 0 || !calls(body, exportedEntry.name)))
    return resultOf(exportedEntry)
  if (isEntry(last)) return resultOf(last)
  if (last !== undefined && attempt(() => plainJson(last)))
    return { value: last, earlierAgents: $end.earlierAgents }
  if (exported !== undefined && !exportedEntry)
    return { value: await Promise.resolve(exported), earlierAgents: agentsAsked() }
  const { entry } = $end
  return resultOf(isEntry(entry) && agentsAsked() === 0 && !calls(body, entry.name) ? entry : undefined)
}

const isEntry = (value: unknown): value is Entry => typeof value === 'function'

/** The body, with the value of its last statement kept in `$end.last` if that looks like a result. */
function keepingLast(body: string): string {
  const start = lastStatementIn(body)
  if (start === undefined) return body
  const [before, last] = [body.slice(0, start), body.slice(start).trimStart()]
  const blank = body.slice(start, body.length - last.length)
  const keeping = `${before}${blank};$end.earlierAgents = $end.agentsAsked(); $end.last = ${last}`
  const isAlone = parses(`(${body.trimEnd().replace(/;$/, '')}\n)`)
  return (isAlone || meantAsResult.test(last)) && parses(keeping) ? keeping : body
}

function lastStatementIn(body: string): number | undefined {
  let parsed = 0
  for (const { index } of [...body.matchAll(statementStart)].reverse()) {
    if ((parsed += index) > mostCharactersParsed) return undefined
    if (endsAtTopLevel(body.slice(0, index))) return index
  }
  return 0
}

function calls(body: string, name: string): boolean {
  return [...body.matchAll(/(\bfunction\s+)?(?<![\w$.])([\w$]+)\(/g)].some(
    ([, declaration, called]) => !declaration && called === name,
  )
}

/** Serves `(args)`, `({ files })`, `({ agent, args })` and `(context)` alike: `args`, with the scope hidden in it. */
function parameterFor(entry: Entry, globals: Api['globals']): unknown {
  const { args } = globals
  if (typeof args !== 'object' || args === null)
    return /^[^(]*\(\s*(\{|ctx|context)/.test(String(entry)) ? globals : args
  for (const [name, value] of Object.entries(globals)) {
    if (!(name in args)) Object.defineProperty(args, name, { value, writable: true })
  }
  return args
}
