import { createVirtualClock } from 'xstate-jobs/testing'
import { essence, essenceOfError } from './essence.js'

const opening = [
  { type: 'attachController', scope: 0 },
  { type: 'listen', to: 'onJobsChanged', scope: 0, inside: [] },
  { type: 'listen', to: 'onJobDone', scope: 0, inside: [] },
  { type: 'createOwner', id: 'alice', scope: 0 },
  { type: 'createScope', scope: 0 },
  { type: 'createOwner', id: 'bob', scope: 0 },
]
const closing = { calls: [{ type: 'dispose', really: true }], ms: 1000 }

/** Runs a program on the registry or on the model, and gives back, tick by tick, all that a user could see. */
export async function play(create, { limits, ticks }) {
  const clock = createVirtualClock()
  const world = { clock, log: [], warnings: 0, promises: [], owners: [], started: [], undos: [], aborts: [] }
  const jobs = create({ ...limits, clock, onWarning: () => world.warnings++ })
  Object.assign(world, { jobs, scopes: [undefined] })
  const seen = []
  for (const { calls, ms } of [{ calls: opening, ms: 0 }, ...ticks, closing]) {
    performAll(world, calls)
    await clock.advance(ms)
    seen.push({
      log: world.log.splice(0),
      warnings: world.warnings,
      promises: [...world.promises],
      lists: [undefined, ...world.owners].map((caller) => essence(jobs.list(caller))),
      owners: jobs.owners().map((owner) => world.owners.indexOf(owner)),
      aborted: world.owners.map((owner) => owner.signal.aborted),
      timers: clock.pendingTimers,
    })
  }
  return seen
}

function performAll(world, commands) {
  for (const command of commands) {
    try {
      const result = essence(perform[command.type](world, command))
      world.log.push({ call: command.type, result })
    } catch (error) {
      world.log.push({ call: command.type, error: essenceOfError(error) })
    }
  }
}

const pick = (list, back) => list.at(-1 - (back % list.length))
const scopeAt = ({ scopes, jobs }, back) => pick(scopes, back) ?? jobs

function handleFor(world, who, own = world.owners.at(-1)) {
  if (who === 'nobody') return undefined
  return who === 'look-alike' ? { ...own } : pick(world.owners, who)
}

function aim(world, { job, caller }) {
  const { id, owner } = pick(world.started, job) ?? { id: 'bash-99' }
  return [id, caller === 'own' ? owner : handleFor(world, caller, owner)]
}

/** Notes the tick in which a promise settles, and how, but not its turn among that tick's callbacks. */
function track({ promises }, promise, describe = () => 'resolved') {
  const index = promises.push('pending') - 1
  promise.then(
    (value) => (promises[index] = describe(value)),
    (error) => (promises[index] = essenceOfError(error)),
  )
}

const perform = {
  start,
  end: ({ started }, { job, ending }) => pick(started, job)?.end(ending),
  write: ({ started }, { job, text }) => void pick(started, job)?.unread.push(text),
  get: (world, command) => world.jobs.get(...aim(world, command)),
  read(world, command) {
    const { text, snapshot } = world.jobs.read(...aim(world, command))
    return [text, snapshot]
  },
  acknowledge: (world, command) => world.jobs.acknowledge(...aim(world, command)),
  kill: (world, command) => world.jobs.kill(...aim(world, command), command.reason),
  interrupt: (world, command) => world.jobs.interrupt(...aim(world, command), command.reason),
  wait(world, command) {
    const [id, caller] = aim(world, command)
    const abort = new AbortController()
    if (command.aborted) abort.abort()
    world.aborts.push(abort)
    track(world, world.jobs.wait(id, command.timeoutMs, caller, abort.signal), essence)
  },
  abort: ({ aborts }, { wait }) => pick(aborts, wait)?.abort(),
  createOwner: ({ jobs, owners, scopes }, { id, scope }) =>
    owners.push(jobs.createOwner(id, { scope: pick(scopes, scope) })),
  disposeOwner: (world, { owner }) => track(world, pick(world.owners, owner).dispose()),
  createScope: ({ jobs, scopes }, { scope }) => scopes.push(jobs.createScope(pick(scopes, scope))),
  disposeScope: ({ scopes }, { scope }) => pick(scopes, scope)?.dispose(),
  attachController: (world, { scope }) => world.undos.push(scopeAt(world, scope).attachController('test')),
  listen(world, { to, scope, fault, inside }) {
    const listener = world.undos.length
    const calls = [...inside]
    const undo = scopeAt(world, scope)[to]((...told) => {
      const [snapshot, owner] = to === 'onJobDone' ? told : [undefined, ...told]
      const list = essence(world.jobs.list(owner))
      world.log.push({ to, listener, owner: world.owners.indexOf(owner), snapshot: essence(snapshot), list })
      // One call each time, so that a listener that causes its own announcement runs out.
      performAll(world, calls.splice(0, 1))
      if (fault === 'throws') throw new Error('listener threw')
      return fault === 'rejects' ? Promise.reject(new Error('listener rejected')) : undefined
    })
    world.undos.push(undo)
  },
  undo: ({ undos }, { registration }) => void pick(undos, registration)(),
  dispose: (world, { really }) => (really ? track(world, world.jobs.dispose()) : undefined),
}

function start(world, command) {
  const { kind, outputLimitBytes, timeoutMs, stopTimeoutMs, flaw } = command
  const owner = handleFor(world, command.owner)
  const { run, end, unread } = producer(world, command)
  const declaration = { kind, label: 'work', owner, outputLimitBytes, timeoutMs, stopTimeoutMs, run, ...flaw }
  const id = world.jobs.start(declaration)
  world.started.push({ id, owner, end, unread })
  return id
}

function producer(world, command) {
  const unread = []
  const insideCancel = [...command.insideCancel]
  let resolve, reject
  const done = new Promise((...settlers) => ([resolve, reject] = settlers))
  // Malformed hooks never hand `done` over.
  done.catch(() => {})
  const end = (ending) => {
    if (ending === 'reject') reject(new Error('producer broke'))
    else if (ending === 'no outcome') resolve(undefined)
    else resolve(ending === 'live status' ? { status: 'running' } : ending)
  }
  const cancel = (reason) => {
    world.log.push({ cancel: reason?.match(/reason-.|timed out after \d+ ms/)?.[0] })
    performAll(world, insideCancel.splice(0))
    if (command.cancel === 'throws') throw new Error('cancel threw')
    if (command.cancel === 'obeys') end({ status: 'killed' })
  }
  const run = () => {
    world.log.push({ run: command.run })
    performAll(world, command.insideRun)
    if (command.run === 'throws') throw new Error('run threw')
    const sound = { cancel, done, ...(command.streams && { readOutput: () => unread.splice(0).join('') }) }
    return { sound, 'no cancel': { done }, 'no done': { cancel }, async: Promise.resolve(sound) }[command.run]
  }
  return { run, end, unread }
}
