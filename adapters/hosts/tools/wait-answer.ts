import type { JobSnapshot, MatchedLine } from '../../../actors/index.js'
import { bytesOf, oneLine } from '../../text/wording.js'
import { errorBefore, lastWords, newOutput, quoted, tailSizes } from './last-words.js'
import type { PortWatch } from './port.js'
import type { LineWatch } from './line-wait.js'
import { showTail, type Source } from './shown.js'
import type { Answer } from './tool.js'
import { duration, firstThatFits, idAndName, lines, statusLine } from './wording.js'

/** What `job_wait` resolves to. */
export interface WaitAnswer extends Answer {
  /** Why the wait ended. `not-yet` means that another job failed, or matched its `notify_on`. */
  result: 'matched' | 'listening' | 'finished' | 'idle' | 'waiting-for-input' | 'not-yet' | 'timed-out'
  /** The jobs that the answer is about. */
  jobs: JobSnapshot[]
  /** The line that matched. */
  line?: string
}

/** How a wait went. */
export interface Wait {
  results: LineWatch[] | 'listening' | { promptIn: string } | { newsOf: string }
  waitedMs: number
  forLine: boolean
  port: PortWatch | undefined
  notes: string[]
}

type Headline = Pick<WaitAnswer, 'result' | 'line'> & {
  /** What follows the result, the fullest wording first. */
  about: string[]
  /** The jobs that decided it. */
  subjects?: string[]
}

/** The room for a job's last lines, and for its new output after a wait for a line, as the answer's room runs short. */
const quoteSizes = [
  [tailSizes[0]!, 6000],
  [tailSizes[0]!, 1500],
  [tailSizes[1]!, 100],
] as const

const cautions: Partial<Record<string, string>> = {
  busy: 'the job may still be at work, so a later match may follow',
  followed: 'the job has printed more since, so that line may be out of date',
}

/** Only an ending that the answer has room to show is acknowledged. The others stay owed as notices. */
export function answerWait(sources: Source[], wait: Wait): WaitAnswer {
  const { jobs, owner } = sources[0]!
  const { about, subjects = [], ...found } = headlineOf(wait)
  const notes = [...linesNoted(sources, wait), wait.port?.note(), ...wait.notes]
  const snapshots = () => sources.map(({ id }) => jobs.get(id, owner))
  const all = snapshots()
  const limitBytes = Math.min(...sources.map((source) => source.limitBytes))
  const fits = (text: string) => bytesOf(text) <= limitBytes
  const rowOf = (job: JobSnapshot) => `${idAndName(job)} ${statusLine(job, limitBytes)}`
  const result = found.result.replaceAll('-', ' ')
  const headings = about.map((words) => lines(result + words, ...notes))
  const wording = (heading: string, shown: JobSnapshot[]): string => {
    const leftOut = all.length - shown.length
    return lines(heading, ...shown.map(rowOf), leftOut > 0 ? `(${leftOut} more; see job_list)` : '')
  }
  const showing = (shown: JobSnapshot[], text: string): WaitAnswer => {
    for (const job of shown) jobs.acknowledge(job.id, owner)
    return { ...found, jobs: snapshots(), text }
  }

  // An ending's tail stands in for that of the notice which this withdraws.
  const hasTail = ({ id, finishedAt, reported }: JobSnapshot) =>
    finishedAt === undefined
      ? ['timed-out', 'waiting-for-input'].includes(found.result)
      : !reported || subjects.includes(id)
  const watches = Array.isArray(wait.results) ? wait.results : []
  for (const [maxBytes, newBytes] of quoteSizes) {
    const quotes = sources.flatMap((source, index) => {
      const watch = watches.find(({ snapshot }) => snapshot.id === source.id)
      const line = watch?.result === 'matched' ? watch.line : undefined
      // A match that does not count yet must not be shown, or it would not count in the next wait either.
      if (watch?.newFrom !== undefined && (!line || watches.every(({ result }) => result === 'matched')))
        return newOutput(source, watch.newFrom, newBytes / watches.length, line)
      const tail = hasTail(all[index]!) ? lastWords(source, maxBytes) : ''
      const text = tail && lines(quoted(source.id, tail), errorBefore(source, tail, maxBytes))
      return { text, markShown: () => showTail(source, tail) }
    })
    const text = lines(wording(headings[0]!, all), ...quotes.map((quote) => quote.text))
    if (!fits(text)) continue
    for (const { markShown } of quotes) markShown()
    return showing(all, text)
  }

  const decisive = (job: JobSnapshot) => Number(subjects.includes(job.id))
  const ranked = all.toSorted((a, b) => decisive(b) - decisive(a))
  for (let count = all.length; count > 0; count--) {
    const shown = count === all.length ? all : ranked.slice(0, count)
    const text = headings.map((heading) => wording(heading, shown)).find(fits)
    if (text) return showing(shown, text)
  }
  const first = ranked[0]!
  const terse = [rowOf(first), `${first.id} ${first.status}`].map((row) => lines(result, row))
  return showing([first], firstThatFits(first, limitBytes, ...terse))
}

/** Why a wait has returned before what it awaited. */
export function cutShort({ forLine, port }: Wait, newsOf: string): string {
  const awaited = [forLine && 'a matching line', port && `port ${port.number} opening`].filter(Boolean)
  const what = awaited.join(' or ') || 'finishing'
  return `what you awaited (${what}) has not happened yet. The wait returned early with news of ${newsOf}`
}

function headlineOf(wait: Wait): Headline {
  const { results, waitedMs, forLine, port } = wait
  if (results === 'listening') return { result: 'listening', about: [` on port ${port!.number}`] }
  if ('newsOf' in results) return { result: 'not-yet', about: [`: ${cutShort(wait, results.newsOf)}`, ''] }
  if ('promptIn' in results) {
    return {
      result: 'waiting-for-input',
      subjects: [results.promptIn],
      about: [`: ${results.promptIn}`],
    }
  }
  const unmet = [forLine && 'a line matched', port?.unmet()].filter(Boolean).join(' or ')
  const before = unmet && ` before ${unmet}`
  if (results.some(({ result }) => result === 'timed-out')) {
    const after = ` after ${waitedMs} ms`
    const next = 'the jobs were not stopped, so wait again or look with job_output'
    return { result: 'timed-out', about: [`${after}${before && `,${before}`}; ${next}`, after] }
  }
  const [first] = results
  const subjects = results.map(({ snapshot }) => snapshot.id)
  if (first?.result === 'idle') {
    return {
      result: 'idle',
      subjects,
      about: [`: ${subjects.join(', ')} worked again, and came to rest without a new match`, ''],
    }
  }
  if (first?.result !== 'matched') {
    const next = '; job_output gives the output'
    return {
      result: 'finished',
      subjects,
      about: [`${before}: ${subjects.join(', ')}${next}`, before + next, before],
    }
  }
  const line = first.line.text
  const about = [400, 40].map(
    (maxBytes) =>
      `${first.verdict === 'followed' ? ' earlier' : ''} in ${first.snapshot.id}: ${oneLine(line, maxBytes)}`,
  )
  return { result: 'matched', line, subjects, about }
}

/** Words for the matches that the headline does not give, and the age of old ones. It counts matches as shown. */
export function linesNoted(sources: Source[], { results }: Wait): string[] {
  if (!Array.isArray(results)) return []
  const isHeadline = (watch: LineWatch) =>
    watch === results[0] && results.every(({ result }) => result !== 'timed-out')
  return results.flatMap((watch) => {
    const { id, jobs, shown } = sources.find((source) => source.id === watch.snapshot.id)!
    const age = ({ writtenAt }: MatchedLine) =>
      writtenAt === undefined
        ? 'printed before this call'
        : `printed ${duration(jobs.now() - writtenAt)} ago, before this call`
    if (watch.result !== 'matched') {
      const { earlier } = watch
      if (!earlier) return []
      const why = earlier.wasShown ? 'and already shown to you' : 'but the job has worked since'
      const words = `${age(earlier)}, ${why}: ${oneLine(earlier.text, 200)}`
      return [`(an earlier line of ${id} matches, ${words}; offset: 0 would count it)`]
    }
    // Until the others match too, the wait is not met, and this line must count again in the next.
    if (results.every(({ result }) => result === 'matched'))
      shown.add(watch.line.offset, watch.line.nextOffset)
    const remarks = [watch.isOld && age(watch.line), watch.verdict && cautions[watch.verdict]]
    const when = remarks.some(Boolean) ? `(${remarks.filter(Boolean).join('; ')})` : undefined
    if (isHeadline(watch)) return when ? [when] : []
    return [`matched in ${id}: ${oneLine(watch.line.text, 200)} ${when ?? ''}`.trimEnd()]
  })
}
