// The argument `ready` of `bash`: what it may be, and the wait for it.
import { setTimeout as sleep } from 'node:timers/promises'
import * as z from 'zod'
import { JobError, type JobSnapshot, type JobStart, type Readiness } from '../../../actors/index.js'
import { internalsOf, whenReady } from '../../../actors/internal.js'
import { within } from '../../flow/within.js'
import { oneLine } from '../../text/wording.js'
import { grantWait, heirOf, sourceOf, type ToolContext } from './context.js'
import { lastWords, quoted, tailSizes } from './last-words.js'
import { answerWithOutput } from './output-answer.js'
import { readPattern } from './pattern.js'
import { watchPort } from './port.js'
import { killIfThrows, started, startInBackground, type RunAnswer, type Started } from './run-job.js'
import { showTail } from './shown.js'
import { firstThatFits, lines, statusLine } from './wording.js'

export const readyArgument = z
  .strictObject({
    port: z.int().min(0).max(65_535).optional(),
    url: z.string().optional(),
    pattern: z.string().optional(),
  })
  .optional()
  .describe('Runs in the background, and answers once this port, local URL or line of output is up.')

/** Time for the rest of an error to be printed, or for a server that only complained to become ready. */
const afterMatchMs = 1000

type Ready = NonNullable<z.output<typeof readyArgument>>

interface UntilReady {
  ready: Ready
  raw: boolean | undefined
  /** Called as soon as the job has an id. It may add notes to the text. */
  onStart(this: void, started: Started): Promise<Started>
}

/** The request comes from the host, which no sandbox confines. */
function checkUrl({ networkIsOff }: ToolContext, typed: string): URL {
  const refusal = (why: string) =>
    new JobError('invalid-argument', `invalid ready.url: ${why}; or give a port or a pattern`)
  if (networkIsOff)
    throw refusal('the sandbox has the network off, so no URL reaches a command; leave it out')
  const text = typed.includes('://') ? typed : `http://${typed}`
  const url = URL.canParse(text) ? new URL(text) : undefined
  // Servers print this address when they listen on every interface.
  if (url?.hostname === '0.0.0.0') url.hostname = '127.0.0.1'
  if (!url || !/^https?:$/.test(url.protocol) || !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw refusal('expected an http or https URL on localhost, 127.0.0.1 or [::1]')
  }
  if (url.username || url.password) throw refusal('leave out its user name and password')
  return url
}

/** Starts the job, and answers when it is ready, when it has ended, or when the wait is up. */
export async function runUntilReady(
  context: ToolContext,
  job: JobStart,
  { ready, raw, onStart }: UntilReady,
  signal: AbortSignal,
): Promise<RunAnswer> {
  const url = ready.url ? checkUrl(context, ready.url) : undefined
  const { jobId: firstId } = startInBackground(context, job)
  return killIfThrows(context, firstId, signal, async () => {
    const [{ text: noted }, { isReady, words, notes }] = await Promise.all([
      onStart({ jobId: firstId, output: '', text: '' }),
      awaitReady(context, firstId, { ...ready, url: url?.href }, signal),
    ])
    notes.push(noted)
    const { jobs, owner } = context
    const id = heirOf(jobs.get(firstId, owner)) ?? firstId
    const source = sourceOf(context, id)
    const port = ready.port || Number(url?.port)
    if (port && (url || !isReady)) {
      const watch = watchPort(context, [id], port, signal)
      // Only its first look is wanted, which tells whether a stranger holds the port.
      watch.opened.catch(() => {})
      await watch.looked
      notes.push(watch.note() ?? '')
    }
    signal.throwIfAborted()

    const heading = started(job, firstId) + (id === firstId ? '' : `, which goes on as ${id}`)
    if (id !== firstId) jobs.acknowledge(firstId, owner)
    const snapshot = jobs.get(id, owner)
    if (snapshot.finishedAt !== undefined) {
      const ending = isReady ? 'it was ready, but has ended' : 'it ended before it was ready'
      const { text, output } = answerWithOutput(
        source,
        { raw },
        { before: [`${heading}; ${ending}`, ...notes] },
      )
      return { jobId: id, output, text }
    }
    return answerWithTail(context, snapshot, lines(`${heading}; ${words}`, ...notes))
  })
}

/** All that is given must hold. */
async function awaitReady(
  context: ToolContext,
  id: string,
  { port, url, pattern }: Ready,
  signal: AbortSignal,
) {
  const { ms } = grantWait(context, undefined)
  const unmet = new Set<string>()
  const met: string[] = []
  const check = async (what: string, readiness: Readiness): Promise<void> => {
    unmet.add(what)
    if (!(await holds(context, id, readiness, signal))) return
    unmet.delete(what)
    met.push(what)
  }
  // A port is looked at before anything is awaited, so that what listens already is known to be older than the job.
  const checks = [port && check(`port ${port}`, { port }), url && check(oneLine(url, 200), { url })]
  const reading = pattern ? readPattern(sourceOf(context, id), pattern) : undefined
  const all = Promise.all([...checks, reading?.then(({ pattern }) => check('a matching line', { pattern }))])
  let failure: unknown
  let hasNotified = false
  const notified = untilNotified(context, id, signal).then(() => (hasNotified = true))
  await within(
    ms,
    Promise.race([all, notified]).catch((error: unknown) => (failure = error)),
  )
  const notes = (await reading)?.notes(!unmet.has('a matching line')) ?? []
  const verdict = (isReady: boolean, words: string) => ({ isReady, words, notes })
  if (failure instanceof JobError && failure.code === 'unsupported') {
    return verdict(false, `whether it is ready is not known: ${failure.message}`)
  }
  if (failure) throw failure
  if (unmet.size === 0) return verdict(true, `it is ready (${met.join(', ')})`)
  const awaited = [...unmet].join(', ')
  if (hasNotified) {
    return verdict(
      false,
      `it is not ready (${awaited}), and has printed a match for notify_on; it was not stopped`,
    )
  }
  return verdict(
    false,
    `it is not ready after ${ms} ms (${awaited}); it was not stopped, and job_wait waits longer`,
  )
}

/** Under a watcher, a server that fails to start neither ends nor becomes ready. It never resolves without a match. */
async function untilNotified({ news, memory }: ToolContext, id: string, signal: AbortSignal): Promise<void> {
  await new Promise<void>((resolve) => {
    const stop = news.listen(() => memory.of(id).untoldLines?.isEmpty === false && resolve())
    signal.addEventListener('abort', stop)
  })
  await sleep(afterMatchMs, undefined, { signal })
}

/** A command such as `npm run dev &` ends at once, and what it leaves running is then the one to ask. */
async function holds(
  context: ToolContext,
  id: string,
  ready: Readiness,
  signal: AbortSignal,
): Promise<boolean> {
  const { runtime } = internalsOf(context.jobs)
  const job = runtime.lookUp(id, context.owner)
  if (await whenReady(runtime, job, ready, signal)) return true
  const heir = heirOf(job.snapshot())
  return heir !== undefined && !signal.aborted && holds(context, heir, ready, signal)
}

function answerWithTail(context: ToolContext, job: JobSnapshot, heading: string): RunAnswer {
  const source = sourceOf(context, job.id)
  const status = statusLine(job, source.limitBytes)
  const tails = [...tailSizes.map((maxBytes) => lastWords(source, maxBytes)), '']
  const wordings = tails.map((tail) => lines(heading, quoted('Its output', tail), status))
  const text = firstThatFits(job, source.limitBytes, ...wordings)
  const output = tails[wordings.indexOf(text)] ?? ''
  showTail(source, output)
  return { jobId: job.id, output, text }
}
