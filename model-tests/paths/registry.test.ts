import { expect, test } from 'vitest'
import { JobError, registryMachine } from 'xstate-jobs'
import { announcementsFor } from '../../machines/announcements.js'
import { flush, handJob, setUp } from '../../test/support/core.js'
import { pathsOf, transitionsMissed } from './walk.js'

const phrases = {
  closed: 'the job registry has been disposed of',
  'no-controller': 'no job controller serves this agent',
  'invalid-job': 'invalid job label',
  'stale-owner': 'this owner is not current',
  'limit-reached': 'background job limit reached for this owner (limit: 1)',
}

// Each request also fails every later check, so that it shows the order of preflight.
const requests = ['no-controller', 'invalid-job', 'stale-owner', 'limit-reached', 'admitted'].map(
  (name, checksPassed) => ({
    name,
    type: 'request',
    served: checksPassed > 0,
    valid: checksPassed > 1,
    ownerIsCurrent: checksPassed > 2,
    slotsUsed: checksPassed > 3 ? 0 : 1,
    slotLimit: 1,
  }),
)
const close = { name: 'close', type: 'close' }
const oneLeaves = { name: 'one owner leaves', type: 'owner.released', ownersLeft: 1 }
const lastLeaves = { name: 'the last owner leaves', type: 'owner.released', ownersLeft: 0 }
const paths = pathsOf(registryMachine, {
  open: [...requests, close],
  draining: [requests.at(-1), oneLeaves, lastLeaves],
})

test('the paths take every transition and guard branch of the registry chart', () => {
  expect(transitionsMissed(registryMachine, paths)).toEqual([])
})

test('the registry follows its chart on every path, and once closed stays as it is', async () => {
  for (const { name, steps } of paths) {
    const world = observedRegistry()
    for (const { event, state } of steps) {
      await replay(world, event, state, name)
      expect(world.chart().value, name).toBe(state.value)
    }
    expect(world.disposed, name).toBe(true)

    const closed = world.chart()
    const { state } = steps.at(-1)
    for (const event of [requests[0], requests.at(-1), close]) await replay(world, event, state, name)
    expect(world.chart(), name).toBe(closed)
    expect(world.jobs.owners(), name).toEqual([])
  }
}, 120_000)

test('the closed registry chart takes no event', () => {
  for (const event of [...requests, close, oneLeaves, lastLeaves]) {
    expect(registryMachine.getTransitionData(paths[0].steps.at(-1).state, event)).toEqual([])
  }
})

async function replay(world, event, state, name) {
  const { jobs, heard, hands } = world
  let expected = []
  if (event.type === 'request') {
    const { verdict } = state.context
    const { id, error } = request(world, event)
    if (verdict === 'admitted') {
      expect(id, name).toBe(`bash-${hands.length}`)
      expected = announcementsFor('running')
    } else {
      expect(error instanceof JobError && error.code, name).toBe(verdict)
      expect(error.message, name).toContain(phrases[verdict])
    }
  } else if (event === close) {
    void jobs.dispose().then(() => (world.disposed = true))
    expected = hands.flatMap(() => announcementsFor('stopping'))
  } else {
    expect(world.disposed, name).toBe(false)
    const leaving = hands.splice(0, event === oneLeaves ? 1 : hands.length)
    await Promise.all(leaving.map((hand) => hand.settle({ status: 'killed' })))
    // Each job is settled and then removed, and `onJobDone` has gone quiet.
    expected = leaving.flatMap(() => ['jobs-changed', 'jobs-changed'])
  }
  if (event === close) await flush()
  expect(heard.splice(0), name).toEqual(expected)
}

function request({ jobs, owners, scope, hands }, { served, valid, ownerIsCurrent, slotsUsed }) {
  const owner = !ownerIsCurrent ? owners.stale : slotsUsed > 0 ? owners.full : owners.free
  const hand = handJob({ owner, label: valid ? 'work' : '' })
  const detach = served ? scope.attachController('test') : undefined
  try {
    const id = jobs.start(hand.job)
    hands.push(hand)
    return { id }
  } catch (error) {
    return { error }
  } finally {
    detach?.()
  }
}

/** A registry with no controller, in which a stale owner and a current one each have their only slot taken. */
function observedRegistry() {
  let chart
  const inspect = ({ type, actorRef, snapshot }) => {
    if (type === '@xstate.snapshot' && actorRef.id === 'jobs') chart = snapshot
  }
  const { jobs, detach } = setUp({ inspect, maxConcurrentJobsPerOwner: 1 })
  const scope = jobs.createScope()
  const owner = (id) => jobs.createOwner(id, { scope })
  const hands = []
  const occupied = (owner) => {
    hands.push(handJob({ owner }))
    jobs.start(hands.at(-1).job)
    return owner
  }
  const owners = { stale: occupied(owner('bob')), full: occupied(owner('bob')), free: owner('carol') }
  detach()
  const heard = []
  jobs.onJobsChanged(() => heard.push('jobs-changed'))
  jobs.onJobDone(() => heard.push('job-done'))
  return { jobs, scope, owners, hands, heard, disposed: false, chart: () => chart }
}
