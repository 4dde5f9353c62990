import { createVirtualClock } from 'xstate-jobs/testing'
import { essence } from './essence.js'
import { performAll, workFor } from './perform.js'

const opening = [
  { type: 'attachController', scope: 0 },
  { type: 'listen', to: 'onJobsChanged', scope: 0, inside: [] },
  { type: 'listen', to: 'onJobDone', scope: 0, inside: [] },
  { type: 'createOwner', id: 'alice', scope: 0 },
  { type: 'createScope', scope: 0 },
  { type: 'createOwner', id: 'bob', scope: 0 },
  { type: 'openNotices', owner: 0, wake: 'returns' },
]
const shutdown = { calls: [{ type: 'dispose', really: true }], ms: 1000 }

/** Runs a program on the product or on the model, and gives back, tick by tick, all that a user could see. */
export async function play(subject, { ticks, ...settings }) {
  const seen = []
  let world
  const pass = async ({ calls, ms }) => {
    performAll(world, calls)
    await world.clock.advance(ms)
    seen.push(look(world))
  }
  for (const { restart, ...tick } of [{ restart: 'first host' }, ...ticks, shutdown]) {
    if (restart === 'shutdown') await pass(shutdown)
    if (restart) world = openHost(subject, settings, world)
    await pass(restart ? { calls: opening, ms: 0 } : tick)
  }
  return seen
}

/** A host that has crashed is never heard from again: its clock stands still, and its work is out of reach. */
function openHost(subject, settings, earlier) {
  const clock = createVirtualClock(earlier?.clock.now())
  const started = earlier?.started.map(({ id, ownerId, command }) => ({ id, ownerId, command })) ?? []
  const world = {
    subject,
    clock,
    started,
    scopes: [undefined],
    warnings: 0,
    sequence: earlier?.sequence ?? 0,
  }
  for (const list of ['log', 'promises', 'owners', 'undos', 'aborts', 'notices', 'machines', 'events'])
    world[list] = []
  const reattach = (id) => {
    const job = started.find((each) => each.id === id)
    return (job.work = workFor(world, { ...job.command, insideCancel: [] })).hooks
  }
  const onWarning = () => world.warnings++
  return Object.assign(world, subject.open({ ...settings, earlier, clock, reattach, onWarning }))
}

function look({ jobs, clock, log, events, warnings, promises, owners, storedIds, started }) {
  // A machine has timers of its own while it follows a log.
  const isFollowing = started.some((job) => job.isFollowed)
  return {
    log: log.splice(0),
    // A machine takes its events from a mailbox, so their turn among other jobs' is no part of the contract.
    events: events.splice(0).sort((a, b) => a.key.localeCompare(b.key)),
    warnings,
    promises: [...promises],
    lists: [undefined, ...owners].map((caller) => essence(jobs.list(caller))),
    owners: jobs.owners().map((owner) => owners.indexOf(owner)),
    aborted: owners.map((owner) => owner.signal.aborted),
    stored: storedIds().sort(),
    timers: isFollowing && jobs.owners().length > 0 ? undefined : clock.pendingTimers,
  }
}
