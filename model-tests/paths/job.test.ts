import { expect, test } from 'vitest'
import { jobMachine } from 'xstate-jobs'
import { announcementsFor } from '../../machines/announcements.js'
import { flush, handJob, setUp } from '../../test/support/core.js'
import { VirtualClock } from '../virtual-clock.js'
import { pathsOf, transitionsMissed } from './walk.js'

const stepMs = 10
const endsAtMs = 500
const stopTimeoutMs = 200
const waitMs = 9999
const settlement = ['commit', 'free-slot', 'release-waiters', 'jobs-changed', 'job-done']

const outcome = (status, detail) => ({
  name: detail ? `${status} with a detail` : status,
  type: `work.${status}`,
  detail,
  at: endsAtMs,
  cause: ({ hand }) => hand.settle({ status, detail }),
})
const interrupt = (interruption) => ({
  name: `interrupt (${interruption})`,
  type: 'stop',
  interruption,
  cause: ({ jobs, id, owner }) => jobs.interrupt(id, owner, interruption),
})
const common = [
  { name: 'kill', type: 'stop', cause: ({ jobs, id, owner }) => jobs.kill(id, owner, 'not needed') },
  interrupt('user left'),
  interrupt('host restarts'),
  ...['completed', 'killed', 'failed'].flatMap((status) => [
    outcome(status),
    outcome(status, 'exit code: 3'),
  ]),
]
const cancelThrows = {
  name: 'cancel throws at the deadline',
  type: 'abandon',
  detail: `timed out after ${endsAtMs} ms, and cancel threw: stuck; work may be orphaned`,
  at: endsAtMs,
  cause: ({ clock }) => clock.advance(stepMs),
}
const stopTimesOut = {
  name: 'the stop times out',
  type: 'abandon',
  detail: `still stopping after ${stopTimeoutMs} ms; work may be orphaned`,
  at: endsAtMs,
  cause: ({ clock }) => clock.advance(stepMs),
}
const paths = pathsOf(jobMachine, { running: [...common, cancelThrows], stopping: [...common, stopTimesOut] })

test('the paths take every transition of the job chart', () => {
  expect(transitionsMissed(jobMachine, paths)).toEqual([])
})

test.for(paths)(
  'a job follows its chart, announces in order and then stays as it is: $name',
  async (path) => {
    const last = path.steps.at(-1).event
    const world = observedJob(last)
    const { jobs, id, owner, clock, heard } = world
    expect(heard.splice(0)).toEqual(['jobs-changed'])

    // Timed so that every ending, the stop timeout included, falls on `endsAtMs`.
    clock.advance(endsAtMs - stopTimeoutMs + (last === stopTimesOut ? 0 : stepMs))
    for (const { event, state } of path.steps) {
      if (event === last) clock.advance(endsAtMs - clock.now() - (last.type === 'abandon' ? stepMs : 0))
      await event.cause(world)
      const { status, detail, finishedAt } = jobs.get(id, owner)
      expect({ status, detail, finishedAt }).toEqual({
        status: state.value,
        detail: state.context.detail,
        finishedAt: state.context.finishedAt,
      })
      expect(heard).toEqual(announcementsFor(status))
      expect(heard.splice(0)).toEqual(event === last ? settlement : ['jobs-changed'])
    }

    const ended = jobs.get(id, owner)
    const cancels = [...world.hand.cancels]
    expect(await world.waited).toEqual(ended)
    expect(clock.timers.size).toBe(0)
    for (const event of [...common, stopTimesOut]) await event.cause(world)
    await flush()
    expect(jobs.get(id, owner)).toEqual(ended)
    expect(world.hand.cancels).toEqual(cancels)
    expect(heard).toEqual([])
  },
)

test('no final state of the job chart takes an event', () => {
  for (const { steps } of paths) {
    for (const event of [...common, stopTimesOut]) {
      expect(jobMachine.getTransitionData(steps.at(-1).state, event)).toEqual([])
    }
  }
})

/** One job with a waiter. The commit and the free slot call nobody, so every callback looks for them first. */
function observedJob(ending) {
  const heard = []
  const seen = new Set()
  const clock = new VirtualClock()
  let id
  const look = () => {
    if (!id) return
    const facts = {
      commit: jobs.get(id, owner).finishedAt !== undefined,
      'free-slot': hasFreeSlot(jobs, owner),
    }
    const news = Object.keys(facts).filter((fact) => facts[fact] && !seen.has(fact))
    for (const fact of news) seen.add(fact)
    if (news.length > 0) heard.push(news.join(' together with '))
  }
  const hear = (announcement) => (look(), heard.push(announcement))
  const inspect = ({ type, actorRef }) => type === '@xstate.snapshot' && actorRef.id === id && look()
  const { jobs, owner } = setUp({ clock, inspect, stopTimeoutMs, maxConcurrentJobsPerOwner: 1 })
  jobs.onJobsChanged(() => hear('jobs-changed'))
  jobs.onJobDone(() => hear('job-done'))
  // A waiter's promise tells of its release a tick late. The clearing of its timer tells at once.
  clock.clearTimeout = (timer) =>
    clock.timers.delete(timer) && timer.delayMs === waitMs && hear('release-waiters')

  const cancel = () => {
    throw new Error('stuck')
  }
  const hand = handJob({ owner, ...(ending === cancelThrows && { timeoutMs: endsAtMs, hooks: { cancel } }) })
  id = jobs.start(hand.job)
  return { jobs, owner, id, hand, clock, heard, waited: jobs.wait(id, waitMs, owner) }
}

/** A `run` that throws leaves nothing behind, so it can probe for a slot. */
function hasFreeSlot(jobs, owner) {
  const admitted = new Error('admitted')
  const run = () => {
    throw admitted
  }
  try {
    jobs.start({ kind: 'bash', label: 'probe', owner, run })
  } catch (error) {
    return error === admitted
  }
}
