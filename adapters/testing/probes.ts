// Schedules that are made for one producer: a cancel at each of its waits, and a failure of each thing that it opens.
import { CancelVerdict, sayKilled } from './cancel-verdict.js'
import type { Experience, Run } from './experience.js'
import { firstOfEachPurpose, isAt, ranItsCourse, stoppedOneOf, waitsIn, type Entry } from './history.js'
import type { Rule } from './rules.js'
import { plain, type Schedule } from './schedule.js'
import type { Search } from './search.js'

/** Of waits, and of failures. Each costs a run. */
const mostProbes = 8

export async function probe<Input>(search: Search<Input>): Promise<void> {
  const usual = await usualRun(search)
  if (!usual) return
  const before = usual.history.filter(({ atCancel }) => atCancel !== 'not begun')
  if (!search.check.ignoresCancel) {
    const waits = usual.cancelled ? before.filter(isEndlessWait) : waitsIn(before)
    for (const wait of some(search, 'cancelTakesEffect', firstOfEachPurpose(waits)))
      await cancelDuring(search, usual, wait)
    if (usual.cancelled) await checkEndlessEnding(search, usual)
    else noteEarlyCancel(search.experience, usual)
  }
  const fallible = firstOfEachPurpose(before.filter(({ faults }) => faults.length > 0))
  for (const entry of some(search, 'settlesAfterFault', fallible)) await fail(search, usual, entry)
}

const isEndlessWait = ({ isWait, course, atCancel }: Entry): boolean =>
  isWait && (course !== undefined || atCancel === 'pending')

/** The run that did the most when it was left alone or, of work that never ended, the one that was left longest. */
async function usualRun<Input>(search: Search<Input>): Promise<Run<Input> | undefined> {
  const { experience } = search
  const ended = experience.runs.filter((run) => run.leftAlone)
  const completed = ended.filter((run) => run.status === 'completed')
  const [usual] = (completed.length > 0 ? completed : ended).sort(
    (one, other) => waitsIn(other.history).length - waitsIn(one.history).length,
  )
  if (search.failure) return undefined
  if (!usual) return experience.runs.find((run) => run.cancelled && run.schedule.steps[0] === 'end')
  // It takes two runs to know whether the output is always the same.
  if (experience.leftAloneWith(usual.input).length < 2) await search.play(plain('end'), usual.input)
  return usual
}

function* some<Input>(search: Search<Input>, rule: Rule, entries: Entry[]): Iterable<Entry> {
  const next = entries[mostProbes]
  if (next)
    search.experience.doubt(rule, `the kit stopped short of ${next.words}; check a smaller part of the work`)
  for (const entry of entries.slice(0, mostProbes)) if (!search.failure) yield entry
}

/** A brief hold is enough to clear the work. Only one for the whole of `settleWithinMs` can convict it. */
async function cancelDuring<Input>(search: Search<Input>, usual: Run<Input>, target: Entry): Promise<void> {
  const { experience } = search
  const { input, schedule } = usual
  const aimed = (...steps: Schedule['steps']): Schedule => ({
    ...plain(...steps),
    target,
    fault: schedule.fault,
  })
  const judge = async (step: 'cancelBriefly' | 'cancelAtWait') => {
    const run = await search.play(aimed('reachWait', step), input)
    const wait = run?.history.find((entry) => isAt(entry, target) && entry.atCancel === 'pending')
    if (wait) return new CancelVerdict(experience, usual, target, run!, wait)
    experience.doubt('cancelTakesEffect', notAgain(target))
    return undefined
  }
  let verdict = await judge('cancelBriefly')
  if (verdict?.violation) verdict = await judge('cancelAtWait')
  if (!verdict) return
  const { violation, doubt, run } = verdict
  if (!violation) return experience.doubt('cancelTakesEffect', doubt)
  // A timer that the work can end without, such as a heartbeat, was not the work.
  if (violation.rule === 'endsKilled' && target.kind === 'timer') {
    if (!(await search.play(aimed('reachWait', 'holdWait'), input))?.cancelled) return
  }
  search.failure ??= { ...violation, input, schedule: run.schedule }
}

/** Work that does not end when it is left alone, and does after a cancel, was cut short by it. */
async function checkEndlessEnding<Input>(search: Search<Input>, { input }: Run<Input>): Promise<void> {
  if (search.failure) return
  const run = await search.play(plain('firstWait', 'cancel'), input)
  if (!run?.cancelled || run.status === 'killed') return
  const control = await search.play(plain('leaveAlone'), input)
  if (!control?.cancelled || control.status === 'killed') return
  const observed = `the status is ${run.status}, although the work ends only when it is cancelled.\n${sayKilled}`
  search.failure ??= { rule: 'endsKilled', observed, input, schedule: run.schedule }
}

/** It is only a doubt, because an early cancel that is passed on as a message may simply lose to brief work. */
function noteEarlyCancel<Input>(experience: Experience<Input>, usual: Run<Input>): void {
  const [first] = waitsIn(usual.history)
  if (!first) return
  const stoppedIt = ({ status, history }: Run<Input>) => status === 'killed' && stoppedOneOf([first], history)
  const wentOn = ({ status, history }: Run<Input>) =>
    status === 'completed' &&
    history.some(
      (one) => isAt(one, first) && one.atCancel === 'not begun' && ranItsCourse(one, usual.history),
    )
  if (!experience.runs.some(stoppedIt) || !experience.runs.some(wentOn)) return
  const why = `after an early cancel, the work still began and sat out ${first.words}; call signal.throwIfAborted() before it, or check work that goes on until it is cancelled`
  experience.doubt('cancelTakesEffect', why)
}

async function fail<Input>(search: Search<Input>, { input }: Run<Input>, target: Entry): Promise<void> {
  for (const how of target.faults) {
    if (search.failure) return
    const run = await search.play({ ...plain('recover'), fault: { target, how } }, input)
    if (!run) return
    const failed = run.history.find((entry) => isAt(entry, target))
    if (!failed) return search.experience.doubt('settlesAfterFault', notAgain(target))
    const retry = run.history.find((one) => one.purpose === failed.purpose && one.begunAt > failed.begunAt)
    // A child that has closed its input may well go on.
    if (!retry && run.cancelled && how !== 'stdin') {
      const why = `the work went on after a failure of ${target.words}; give it work that ends within settleWithinMs`
      search.experience.doubt('settlesAfterFault', why)
    }
    if (!retry || search.check.ignoresCancel) continue
    // Work that succeeds at its first attempt shows its back-off only now.
    const backOff = waitsIn(run.history).findLast(
      ({ kind, begunAt, endedAt }) => kind === 'timer' && begunAt > failed.begunAt && endedAt < retry.begunAt,
    )
    if (backOff) await cancelDuring(search, run, backOff)
  }
}

const notAgain = ({ words }: Entry): string =>
  `a later run did not open ${words}; have create give work that takes the same path each time`
