// Whether a cancel does anything. Neither the status nor the time can tell: `asyncJob` says `killed` of work that ran
// to its end, and a busy machine stretches any run. So this compares what the work waited for, with and without one.
import type { Experience, PastWait, Run } from './experience.js'
import { plain } from './schedule.js'
import type { Search } from './search.js'

/** Work that waits less than this for timers, and for nothing else, ends at once. */
const briefWaitMs = 5
/** The same for work whose waits cannot be seen, such as those for a disk. */
const briefWorkMs = 100
/** Work may look at its signal between steps, if no step is a timer as long as this and takes most of the time. */
const briefStepMs = 50
/** A cancel may lose a race. It has no effect if it loses this many in a row. */
const tries = 5

const probes = [
  plain('cancel'),
  plain('firstWait', 'cancel'),
  plain('longestWait', 'cancel'),
  plain('halfway', 'cancel'),
]

/** Records a failure in `search`, or gives the reason why nothing can be said. */
export async function checkCancelEffect<Input>(search: Search<Input>): Promise<string | undefined> {
  const { experience } = search
  const completed = experience.runs.filter((run) => run.leftAlone && run.status === 'completed')
  // Work that outlasts `settleWithinMs` has shown the effect by settling in time.
  if (completed.length === 0)
    return experience.durationMs === Infinity ? undefined : 'the work never completed'
  const { input } = completed.reduce((most, run) => (sizeOf(run) > sizeOf(most) ? run : most))
  if (experience.leftAloneWith(input).length < 2) await search.play(plain('end'), input)

  /** What also runs its course after a cancel that took effect: clean-up, or the step that was under way. */
  const excused = new Set<string>()
  const usual = () => usualOf(experience.leftAloneWith(input), excused)
  if (usual().isBrief) return 'the work ends at once'

  for (const schedule of probes) {
    for (let tried = 1; !search.failure; tried++) {
      if (usual().isBrief) return undefined
      experience.longestWaitSite = usual().longest?.site
      const run = (tried === 1 && experience.runOf(schedule, input)) || (await search.play(schedule, input))
      if (!run?.cancelled) break
      if (!wentOn(run, usual())) {
        for (const { course, atCancel } of run.waits) if (atCancel !== 'over') excused.add(course)
        break
      }
      const { longest } = usual()
      if (triedToStop(run, longest)) break
      if (longest && !run.waits.some((wait) => wait.course === longest.course && wait.atCancel !== 'over'))
        break
      if (tried < tries) await search.play(plain('end'), input)
      else {
        const waited = longest ? `, and sat out:\n  - ${longest.words}` : ', to its usual end'
        const observed = `${tries} times out of ${tries}, the work went on after the cancel${waited}`
        search.failure = { rule: 'cancelTakesEffect', observed, input, schedule }
      }
    }
  }
  return undefined
}

/** Whether a run that was cancelled in time did less for it. */
export function tookEffect<Input>(run: Run<Input>, experience: Experience<Input>): boolean {
  const others = experience.leftAloneWith(run.input)
  if (others.length === 0) return run.status === 'killed' || experience.durationMs === Infinity
  const usual = usualOf(others, new Set())
  return !wentOn(run, usual) && (run.status === 'killed' || usual.longest !== undefined)
}

interface Usual {
  /** What every run that was left alone waited for. */
  waits: PastWait[]
  longest: PastWait | undefined
  tookMs: number
  outputLength: number
  /** Each run waited for the very same things. */
  isSteady: boolean
  /** To skip all the others would save little. */
  isMostlyOneWait: boolean
  isBrief: boolean
}

function usualOf(runs: Run<unknown>[], excused: Set<string>): Usual {
  const all = runs.map((run) => run.waits).reduce(inBoth)
  const waits = all.filter(({ course }) => !excused.has(course))
  const tookMs = Math.min(...runs.map((run) => run.tookMs))
  const isLong = !waits.every(isTimer) || total(waits) >= briefWaitMs
  const longest = isLong ? waits.reduce((most, wait) => (wait.tookMs > most.tookMs ? wait : most)) : undefined
  const isLongStep = longest !== undefined && (!isTimer(longest) || longest.tookMs >= briefStepMs)
  return {
    waits,
    longest,
    tookMs,
    outputLength: Math.min(...runs.map(({ output }) => output.length)),
    isSteady: runs.every((run) => run.waits.length === all.length),
    isMostlyOneWait: isLongStep && longest.tookMs > (total(all) * 2) / 3,
    isBrief: !isLong && (all.length > waits.length || tookMs < briefWorkMs),
  }
}

function wentOn(run: Run<unknown>, usual: Usual): boolean {
  const again = inBoth(run.waits, usual.waits)
  const longest = again.find((wait) => wait.course === usual.longest?.course)
  const satOut = longest && (longest.atCancel === 'pending' || !longest.mayBeCleanUp)
  if (satOut && usual.isMostlyOneWait) return true
  if (again.length < usual.waits.length) return false
  // A timer may be a poll of work elsewhere, which the cancel did stop.
  if (satOut && !isTimer(longest)) return true
  if (run.output.length < usual.outputLength) return false
  if (longest?.atCancel === 'pending') return run.status === 'completed' || usual.isSteady
  // What began after the cancel may be clean-up, and the work proper have been something that cannot be seen.
  return run.status === 'completed' && run.tookMs >= usual.tookMs * 0.75
}

/** A stop that is carried out elsewhere may lose to brief work every time. That of a process may take turns to begin. */
function triedToStop({ response }: Run<unknown>, longest: PastWait | undefined): boolean {
  const isElsewhere = longest?.kind === 'process' || longest?.kind === 'socket'
  return Boolean(response?.deeds || (isElsewhere && response?.callbacks))
}

/** Each with the shorter of its two times. */
function inBoth(these: PastWait[], those: PastWait[]): PastWait[] {
  const unmatched = [...those]
  return these.flatMap((wait) => {
    const index = unmatched.findIndex(({ course }) => course === wait.course)
    return index < 0 ? [] : { ...wait, tookMs: Math.min(wait.tookMs, unmatched.splice(index, 1)[0]!.tookMs) }
  })
}

const isTimer = ({ kind }: PastWait): boolean => kind === 'timer'
const total = (waits: PastWait[]): number => waits.reduce((sum, { tookMs }) => sum + tookMs, 0)
const sizeOf = (run: Run<unknown>): number => total(run.waits) || run.tookMs / briefWorkMs
