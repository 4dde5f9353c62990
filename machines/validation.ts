import { isTerminal, type Json, type TerminalStatus } from './contract/job.js'
import type { JobHooks, JobOutcome, Persistence } from './contract/producer.js'
import type { JobStart } from './contract/registry.js'

/** A check of one value. `expected` says in an error message what would have passed. */
export interface Rule {
  readonly expected: string
  test(value: unknown): boolean
}

export const rules = {
  store: {
    expected: 'a job store, such as openSqliteStore(dir)',
    test: (value) => hasMethod(value, 'jobsOf'),
  },
  actorLogic: {
    expected: 'actor logic, such as a machine or the result of fromPromise()',
    test: (value) => hasMethod(value, 'getInitialSnapshot'),
  },
  patterns: {
    expected: 'an object of strings and RegExps, such as { ready: /listening/ }',
    test: (value) =>
      Object.prototype.toString.call(value) === '[object Object]' &&
      Object.values(value as object).every(
        (each) => each instanceof RegExp || (each && typeof each === 'string'),
      ),
  },
  readiness: {
    expected: "one of { port: 3000 }, { url: 'http://localhost:3000/' } and { pattern: /ready/ }",
    test(value) {
      const { port, url, pattern } = Object(value) as Record<string, unknown>
      const isPort = isInteger(port) && port > 0 && port < 65_536
      const isUrl = typeof url === 'string' && /^https?:/i.test(url) && URL.canParse(url)
      const isPattern = pattern instanceof RegExp || (typeof pattern === 'string' && pattern !== '')
      return Object.keys(Object(value) as object).length === 1 && (isPort || isUrl || isPattern)
    },
  },
  jobList: { expected: 'an array of jobs', test: (value) => Array.isArray(value) },
  string: { expected: 'a string', test: (value) => typeof value === 'string' },
  flag: { expected: 'true or false', test: (value) => typeof value === 'boolean' },
  name: { expected: 'a non-empty string', test: (value) => typeof value === 'string' && value !== '' },
  function: { expected: 'a function', test: (value) => typeof value === 'function' },
  count: { expected: 'a whole number, 0 or more', test: (value) => isInteger(value) && value >= 0 },
  limit: { expected: 'a positive safe integer', test: (value) => isInteger(value) && value > 0 },
  duration: {
    expected: 'a positive, finite number of milliseconds',
    test: (value) => typeof value === 'number' && Number.isFinite(value) && value > 0,
  },
} satisfies Record<string, Rule>

export function problemWith(name: string, value: unknown, rule: Rule): string | undefined {
  return rule.test(value) ? undefined : `invalid ${name}: expected ${rule.expected}, got ${quote(value)}`
}

function problemWithOptional(name: string, value: unknown, rule: Rule): string | undefined {
  return value === undefined ? undefined : problemWith(name, value, rule)
}

export const terminalSize: Rule = {
  expected: 'a number of columns and of rows',
  test: (value) => ['columns', 'rows'].every((side) => rules.limit.test(Object(value)[side])),
}

/** Ids end in a number, as `bash-1` and `foreground:1` do, so no name can be taken for one. */
const jobName: Rule = {
  expected:
    'one word of up to 64 letters, digits and _ . : - that does not end like an id (web or worker2, but not worker-2)',
  test: (value) =>
    typeof value === 'string' && /^[\p{L}\d][\p{L}\p{M}\w.:-]{0,63}$/u.test(value) && !/[-:]\d+$/.test(value),
}

export function problemWithDeclaration(job: Partial<Record<keyof JobStart, unknown>>): string | undefined {
  return (
    problemWith('job kind', job.kind, rules.name) ??
    problemWith('job label', job.label, rules.name) ??
    problemWithOptional('job name', job.name, jobName) ??
    problemWithOptional('outputLimitBytes', job.outputLimitBytes, rules.limit) ??
    problemWithOptional('timeoutMs', job.timeoutMs, rules.duration) ??
    problemWithOptional('elapsedMs', job.elapsedMs, rules.count) ??
    problemWithOptional('stopTimeoutMs', job.stopTimeoutMs, rules.duration) ??
    problemWithOptional('startedBy', job.startedBy, rules.name) ??
    problemWithOptional('terminal', job.terminal, terminalSize) ??
    problemWith('job run', job.run, rules.function)
  )
}

const promise: Rule = { expected: 'a promise', test: (value) => hasMethod(value, 'then') }
const outputLog: Rule = { expected: 'an output log', test: (value) => hasMethod(value, 'kept') }
const persistence: Rule = {
  expected: 'commit(), detach() and a ticket that names its producer',
  test: (value) =>
    hasMethod(value, 'commit') &&
    hasMethod(value, 'detach') &&
    rules.name.test((value as Partial<Persistence>).ticket?.producer),
}

export function problemWithHooks(value: unknown): string | undefined {
  if (promise.test(value)) return 'run() returned a promise, but must return its hooks synchronously'
  const hooks = (value ?? {}) as Partial<Record<keyof JobHooks, unknown>>
  return (
    problemWith('cancel hook', hooks.cancel, rules.function) ??
    problemWith('done hook', hooks.done, promise) ??
    problemWithOptional('readOutput hook', hooks.readOutput, rules.function) ??
    problemWithOptional('input hook', hooks.input, rules.function) ??
    problemWithOptional('pressCtrlC hook', hooks.pressCtrlC, rules.function) ??
    problemWithOptional('resize hook', hooks.resize, rules.function) ??
    problemWithOptional('terminal hook', hooks.terminal, terminalSize) ??
    problemWithOptional('onSuccession hook', hooks.onSuccession, rules.function) ??
    problemWithOptional('hasProcess hook', hooks.hasProcess, rules.function) ??
    problemWithOptional('hasPort hook', hooks.hasPort, rules.function) ??
    problemWithOptional('pid hook', hooks.pid, rules.function) ??
    problemWithOptional('log hook', hooks.log, outputLog) ??
    problemWithOptional('persistence hook', hooks.persistence, persistence)
  )
}

/**
 * A copy of an outcome, which its producer can no longer change. `json` is its `data` as plain JSON.
 */
export interface Ending {
  status: TerminalStatus
  detail?: string | undefined
  output?: string | undefined
  json?: Json | undefined
  error?: unknown
  finishedAt?: number | undefined
}

const terminalStatus: Rule = { expected: "'completed', 'killed' or 'failed'", test: isTerminal }

/** Copies what `done` resolved with, or throws if that is no outcome. */
export function parseOutcome(value: unknown): Ending {
  const { status, detail, output, data, error, finishedAt } = (value ?? {}) as JobOutcome
  const problem =
    problemWith('outcome status', status, terminalStatus) ??
    problemWithOptional('outcome detail', detail, rules.string) ??
    problemWithOptional('outcome output', output, rules.string) ??
    problemWithOptional('outcome finishedAt', finishedAt, rules.count)
  if (problem) throw new TypeError(problem)
  const text = JSON.stringify(data) as string | undefined
  const json = text === undefined ? undefined : (JSON.parse(text) as Json)
  return { status, detail, output, json, error, finishedAt }
}

/** A message for anything that can be thrown, even a value whose `toString` throws. */
export function describe(value: unknown): string {
  try {
    return String(value instanceof Error ? value.message : value)
  } catch {
    return 'an unprintable value'
  }
}

function quote(value: unknown): string {
  if (typeof value === 'function') return 'a function'
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 60)) : describe(value).slice(0, 60)
}

function isInteger(value: unknown): value is number {
  return Number.isSafeInteger(value)
}

function hasMethod(value: unknown, name: string): boolean {
  return typeof (value as Record<string, unknown> | null | undefined)?.[name] === 'function'
}
