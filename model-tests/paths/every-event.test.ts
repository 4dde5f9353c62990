// Every event in every state, on the bare charts. That includes what no registry would send, such as the ending of a
// job that was never counted. Such an event can keep an actor waiting, but it must break none of these rules.
import { describe, expect, test } from 'vitest'
import { initialTransition, transition } from 'xstate'
import { jobMachine, noticesMachine, ownerMachine, registryMachine } from 'xstate-jobs'
import { jobEvents, jobReports, ownerEvents, ownerReports } from './events.js'
import { innermost } from './walk.js'

const ofTypes = (...types) => types.map((type) => ({ type }))

/** Each step that the events can take, while no count is above 2 or below -1. */
function stepsOf(machine, inputs, events) {
  const keyOf = ({ value, context }) => JSON.stringify([value, Object.entries(context).sort(byName)])
  const starts = inputs.map((input) => initialTransition(machine, input)[0])
  const states = new Map(starts.map((state) => [keyOf(state), state]))
  const steps = []
  for (const from of states.values()) {
    for (const event of events) {
      const [to, actions] = transition(machine, from, event)
      const effects = actions.map(({ type }) => type)
      steps.push({
        from,
        event,
        to,
        effects,
        changesNothing: keyOf(from) === keyOf(to) && effects.length === 0,
      })
      const counts = Object.values(to.context).filter((value) => typeof value === 'number')
      if (counts.every((count) => count >= -1 && count <= 2)) states.set(keyOf(to), to)
    }
  }
  return steps
}

const byName = ([a], [b]) => a.localeCompare(b)

/** A rule holds for each step to which it `applies`, and there must be such a step. */
function rulesOf(machine, inputs, events) {
  const steps = stepsOf(machine, inputs, events)
  const rule = (title, applies, holds) =>
    test(title, () => {
      const relevant = steps.filter(applies)
      const broken = relevant.filter((step) => !holds(step))
      expect(relevant.length).toBeGreaterThan(0)
      expect(broken.slice(0, 1).map(({ from, event }) => [from.value, from.context, event])).toEqual([])
    })
  test('is sent every event that it knows', () => {
    const known = machine.events.filter((type) => type !== '*')
    expect(new Set(events.map(({ type }) => type))).toEqual(new Set(known))
  })
  rule(
    'takes no event once it has ended',
    ({ from }) => from.status === 'done',
    ({ changesNothing }) => changesNothing,
  )
  return rule
}

const neverGoesBack =
  (rank) =>
  ({ from, to }) =>
    rank[innermost(to.value)] > rank[innermost(from.value)] || innermost(to.value) === innermost(from.value)
const always = () => true

describe("the job's chart", () => {
  const rule = rulesOf(jobMachine, [{}, { inForeground: true }], [...Object.values(jobEvents), ...jobReports])
  const isDetached = (state) => state.matches({ running: 'detached' })
  const isOver = (state) => state.status === 'done' || isDetached(state)
  const asks = ['cancelWork', 'interruptForDeadline', 'interruptForShutdown']
  const live = { foreground: 0, background: 1, detaching: 2, cancelling: 3, finishing: 4 }

  rule('never goes back', always, neverGoesBack({ ...live, detached: 3, completed: 5, killed: 5, failed: 5 }))
  rule(
    'keeps its first outcome and detail',
    ({ from }) => from.context.outcome,
    ({ from, to }) =>
      to.context.outcome === from.context.outcome && to.context.detail === from.context.detail,
  )
  rule(
    'ends as its outcome says',
    ({ to }) => to.status === 'done',
    ({ to }) => to.value === to.context.outcome,
  )
  rule(
    'neither asks the work to stop nor starts a timer once it has an outcome',
    ({ to }) => to.context.outcome,
    ({ effects }) => !effects.some((effect) => [...asks, 'startStopTimer', 'startDeadline'].includes(effect)),
  )
  rule(
    'ends or is detached only after its own jobs',
    ({ to }) => isOver(to),
    ({ to }) => !to.context.owners,
  )
  rule(
    'takes no new owner once its own jobs have been told to end',
    ({ from, event }) =>
      event.type === 'owner.opened' && !['foreground', 'background'].includes(from.value.running),
    ({ changesNothing }) => changesNothing,
  )
  rule(
    'frees its slot exactly once, as it ends or is detached',
    always,
    ({ from, to, effects }) =>
      effects.filter((effect) => effect === 'freeSlot').length === Number(isOver(to) && !isOver(from)),
  )
  rule(
    'takes no event once it is detached',
    ({ from }) => isDetached(from),
    ({ changesNothing }) => changesNothing,
  )
  rule(
    'does not interrupt, at a shutdown, background work that outlives the host',
    ({ from, event }) => event.outlivesHost && !from.context.inForeground,
    ({ effects }) => !effects.some((effect) => asks.includes(effect)),
  )
})

describe("the owner's chart", () => {
  const rule = rulesOf(ownerMachine, [{ limit: 1 }], ofTypes(...ownerEvents, ...ownerReports))
  const isRequest = ({ event }) => event.type.startsWith('request.')

  rule(
    'never goes back',
    always,
    neverGoesBack({ current: 0, replaced: 1, draining: 2, suspending: 2, closed: 3 }),
  )
  rule(
    'admits a job exactly when it is current and has room',
    isRequest,
    ({ from, event, changesNothing }) => {
      const { slots, foreground } = from.context
      const hasRoom = event.type === 'request.background' ? slots < 1 : slots + foreground < 2
      const admits = from.matches('current') && hasRoom
      return from.can(event) === admits && changesNothing !== admits
    },
  )
  rule(
    'is closed exactly when its teardown has begun and nothing is left',
    ({ to }) => Object.values(to.context).every((count) => count >= 0),
    ({ to }) => {
      const { limit: _, ...counts } = to.context
      return (
        to.matches('closed') === (!to.hasTag('open') && Object.values(counts).every((count) => count === 0))
      )
    },
  )
  rule(
    'erases nothing that the next host needs',
    ({ from, event }) => from.matches('suspending') || (from.hasTag('open') && event.type === 'suspend'),
    ({ effects }) => !effects.includes('eraseStoredJobs') && !effects.includes('reportJobs'),
  )
})

describe("the registry's chart", () => {
  const rule = rulesOf(registryMachine, [undefined], ofTypes('close', 'owners.closed', 'store.closed'))

  rule('never goes back', always, neverGoesBack({ open: 0, draining: 1, closed: 2 }))
  rule(
    'takes nothing but close while it is open',
    ({ from, event }) => from.matches('open') && event.type !== 'close',
    ({ changesNothing }) => changesNothing,
  )
})

describe("the notices' chart", () => {
  const rule = rulesOf(
    noticesMachine,
    [{ maxWakes: 1 }],
    [
      ...ofTypes(
        'job.ended',
        'owner.busy',
        'owner.idle',
        'person.spoke',
        'hold',
        'release',
        'close',
        'wake.failed',
      ),
      ...['taken', 'due', 'wake.delivered'].flatMap((type) => [0, 1].map((owed) => ({ type, owed }))),
    ],
  )

  rule(
    'wakes only an idle owner that is owed a notice, within its budget, and one wake at a time',
    ({ effects }) => effects.includes('wake'),
    ({ from, event }) =>
      from.matches({ open: { owner: 'idle', wakeups: 'allowed', outbox: 'gathering' } }) &&
      event.owed > 0 &&
      from.context.wakes < 1,
  )
})
