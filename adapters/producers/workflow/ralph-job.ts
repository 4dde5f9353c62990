import { succeeded, type JobStart } from '../../../actors/index.js'
import { limit, passedOn, text } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { sandboxAt } from '../../sandbox/options.js'
import { clip, messageOf, oneLine } from '../../text/wording.js'
import { prepareCheck, type Check } from '../shell/check.js'
import { jsonIn } from './json-in-answer.js'
import { runFields, runJob, type RunOptions, type RunResult } from './run.js'

export interface RalphJobOptions extends RunOptions {
  /** What the agents are to achieve. */
  objective: string
  /** The most rounds that may run. Default: 10. */
  maxRounds?: number | undefined
  /**
   * A command that must exit with 0 before a report of `complete` is believed. Default: the agent's word is enough.
   */
  check?: Check | undefined
}

const schema = schemaOf<RalphJobOptions>(
  { ...runFields, objective: text, ...optional({ maxRounds: limit, check: passedOn }) },
  ['objective'],
)

/** All that one round hands to the next, apart from the files that it changed. */
type Report = { status: 'continue' | 'complete' | 'blocked'; summary: string; next: string }

type Verdict = 'complete' | 'blocked' | 'round-limit' | 'failed'

export const defaultMaxRounds = 10
const longestFieldBytes = 2000

/**
 * Describes a loop that gives one objective to a fresh agent in each round, for a registry to start. The job's
 * `data` is `{ status, rounds, report }`, where `status` is `complete`, `blocked`, `round-limit` or `failed`. The
 * job fails unless that is `complete`.
 */
export function ralphJob(options: RalphJobOptions): JobStart {
  schema.check(options)
  const { objective, maxRounds = defaultMaxRounds } = options
  const sandbox = options.sandbox && sandboxAt('.', options.sandbox)
  const check = options.check === undefined ? undefined : prepareCheck(options.check, sandbox)

  return runJob({ ...options, label: options.label ?? `ralph: ${oneLine(objective, 120)}` }, async (run) => {
    let report: Report | null = null
    let warning: string | undefined
    for (let round = 1; round <= maxRounds; round++) {
      const end = (status: Verdict, detail: string) => outcomeOf(status, detail, round, report)
      const fail = (why: string) => end('failed', `round ${round}: ${why}`)
      const prompt = promptFor(objective, `${round} of ${maxRounds}`, report, warning)
      const child = await run.delegate(prompt, `round ${round}`)
      run.signal.throwIfAborted()
      if (!succeeded(child)) return fail(child.detail ?? child.status)
      try {
        report = jsonIn(child.output!, reportFrom)
      } catch (error) {
        warning = `Round ${round} gave no valid report: ${messageOf(error)}.`
        run.emit({ type: 'log', message: warning })
        continue
      }
      run.emit({ type: 'log', message: `${report.status}: ${report.summary}` })
      if (report.status === 'blocked') return end('blocked', `blocked in round ${round}`)
      try {
        warning = report.status === 'complete' ? await check?.(run.runToEnd) : undefined
      } catch (error) {
        run.signal.throwIfAborted()
        return fail(`the check could not run: ${messageOf(error)}`)
      }
      if (warning) run.emit({ type: 'log', message: warning })
      else if (report.status === 'complete') {
        return end(
          'complete',
          `complete in round ${round}, ${check ? 'and the check passed' : "on the agent's word"}`,
        )
      }
    }
    return outcomeOf(
      'round-limit',
      `not complete: round ${maxRounds} was the last allowed`,
      maxRounds,
      report,
    )
  })
}

function outcomeOf(status: Verdict, detail: string, rounds: number, report: Report | null): RunResult {
  return { ...(status !== 'complete' && { status: 'failed' }), detail, data: { status, rounds, report } }
}

function promptFor(
  objective: string,
  round: string,
  report: Report | null,
  warning: string | undefined,
): string {
  return [
    `You are round ${round} in a series of agents that work towards one objective. ` +
      'You remember nothing of earlier rounds: the workspace and the report below are all that they left.',
    `Objective:\n${objective}`,
    report ? `The latest report:\n${JSON.stringify(report)}` : 'There is no report yet.',
    warning,
    'Look at the workspace, make real progress, and verify it. Then answer with this JSON alone:\n' +
      '{"status": "continue" | "complete" | "blocked", "summary": "what is done, with evidence", ' +
      '"next": "what the next round should do, or what blocks the work"}\n' +
      'Say complete only if the whole objective is met, and blocked only if a person must act. ' +
      `Keep each field under ${longestFieldBytes} bytes.`,
  ]
    .filter(Boolean)
    .join('\n\n')
}

function reportFrom(json: unknown): Report {
  const fields = Object(json) as Record<string, unknown>
  const status = /^(continue|complete|blocked)d?$/.exec(String(fields.status).trim().toLowerCase())?.[1]
  if (!status) throw new Error('its status must be continue, complete or blocked')
  const text = (value: unknown = '') =>
    clip(typeof value === 'string' ? value : JSON.stringify(value), longestFieldBytes)
  return { status: status as Report['status'], summary: text(fields.summary), next: text(fields.next ?? '') }
}
