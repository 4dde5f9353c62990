// What each command does, on the product and on the model alike.
import { essence, essenceOfError } from './essence.js'

export function performAll(world, commands) {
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

/** After a restart, a job has the new host's handle. */
const handleCalled = ({ owners }, id) => owners.findLast((owner) => owner.id === id)

function aim(world, { job, caller }) {
  const { id = 'bash-99', ownerId, owner = handleCalled(world, ownerId) } = pick(world.started, job) ?? {}
  return [id, caller === 'own' ? owner : handleFor(world, caller, owner)]
}

/** Notes the tick in which a promise settles, and how, but not its turn among that tick's callbacks. */
function track({ promises }, promise, describe = () => 'resolved') {
  const index = promises.push('pending') - 1
  void promise
    .then(describe)
    .catch(essenceOfError)
    .then((result) => (promises[index] = result))
}

const perform = {
  start(world, command) {
    const { job, declaration } = declare(world, command)
    job.id = world.jobs.start(declaration)
    world.started.push(job)
    return job.id
  },
  call(world, command) {
    const { jobs } = world
    const { job, declaration } = declare(world, command)
    const options = { promoteAfterMs: command.promoteAfterMs, signal: signalFor(world, command) }
    const answer = jobs.runInForeground(declaration, options)
    world.started.push(job)
    track(world, answer, ({ snapshot, keep, release }) => {
      if (snapshot.finishedAt === undefined) return essence([(job.id = snapshot.id), snapshot])
      const { text } = jobs.read(snapshot.id, job.owner)
      return essence([snapshot, text, command.keeps ? (job.id = keep()) : void release()])
    })
  },
  createOwnOwner({ started, owners }, { job }) {
    const view = pick(started, job)?.work?.view
    if (view) owners.push(view.createOwner('alice'))
  },
  end: ({ started }, { job, ending }) => pick(started, job)?.work?.end(ending),
  write: ({ started }, { job, text }) => void pick(started, job)?.work?.write(text),
  get: (world, command) => world.jobs.get(...aim(world, command)),
  read(world, command) {
    const { text, snapshot } = world.jobs[command.by](...aim(world, command))
    return [text, snapshot]
  },
  acknowledge: (world, command) => world.jobs.acknowledge(...aim(world, command)),
  kill: (world, command) => world.jobs.kill(...aim(world, command), command.reason),
  interrupt: (world, command) => world.jobs.interrupt(...aim(world, command), command.reason),
  wait(world, command) {
    const [id, caller] = aim(world, command)
    track(world, world.jobs.wait(id, command.timeoutMs, caller, signalFor(world, command)), essence)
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

  openNotices(world, { owner, wake: how }) {
    const wake = (batch) => {
      world.log.push({ woken: essence(told(batch)) })
      if (how === 'throws') throw new Error('offline')
    }
    world.notices.push(world.jobs.openNotices(pick(world.owners, owner), { wake, maxWakes: 2 }))
  },
  notices: (world, { notices, method }) => told(pick(world.notices, notices)[method]()),

  invokeJob(world, command) {
    const { job, declaration } = declare(world, command, pick(world.owners, command.owner))
    world.machines.push(world.subject.invokeJob(world.jobs, declaration, hearer(world)))
    enlist(world, job)
  },
  invokeOwner(world, { id }) {
    const machine = world.subject.invokeOwner(world.jobs, id, hearer(world))
    world.machines.push(machine)
    world.owners.push(machine.owner)
  },
  sendStart(world, command) {
    const machine = world.machines.findLast(({ start }) => start)
    if (!machine) return
    const { job, declaration } = declare(world, command, machine.owner)
    machine.start(declaration)
    enlist(world, job)
  },
  leave: ({ machines }, { machine }) => machines.splice(-1 - (machine % machines.length), 1)[0]?.leave(),
}

/** A machine need not tell its job's id, so the label finds it. */
function enlist({ jobs, started }, job) {
  job.id = jobs.list(job.owner).find(({ label }) => label === job.label)?.id
  job.isFollowed = job.command.output === 'log'
  started.push(job)
}

const told = (batch) => batch && [...batch, batch.dropped]

function hearer({ events, machines }) {
  const machine = machines.length
  return ({ type, id, snapshot, output, error }) => {
    const key = `${machine} ${id ?? snapshot?.id} ${type}`
    events.push({
      key,
      type,
      snapshot: essence(snapshot),
      output,
      error: type === 'job.refused' && essenceOfError(error),
    })
  }
}

function signalFor({ aborts }, { aborted }) {
  const abort = new AbortController()
  if (aborted) abort.abort()
  aborts.push(abort)
  return abort.signal
}

function declare(world, command, owner = handleFor(world, command.owner)) {
  const { kind, outputLimitBytes, timeoutMs, stopTimeoutMs, persist, flaw } = command
  const work = workFor(world, command)
  const label = `work ${world.sequence++}`
  const declaration = {
    kind,
    label,
    owner,
    outputLimitBytes,
    timeoutMs,
    stopTimeoutMs,
    persist,
    run: work.run,
  }
  return {
    job: { owner, ownerId: owner?.id, label, command, work },
    declaration: { ...declaration, ...flaw },
  }
}

/** A producer with any of the faults that the contract names, which `createFakeJob` cannot have. */
export function workFor(world, command) {
  const [unread, log, insideCancel] = [[], world.subject.createLog(), [...command.insideCancel]]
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
  const output = { log: { log }, readOutput: { readOutput: () => unread.splice(0).join('') } }[command.output]
  const persistence = {
    ticket: { producer: 'fake' },
    commit() {},
    detach: () => void world.log.push('detach'),
  }
  const hooks = { cancel, done, ...output, ...(command.persist && { persistence }) }
  const run = (_, { jobs }) => {
    world.log.push({ run: command.run })
    work.view = jobs
    if (command.nests) world.owners.push(jobs.createOwner('inner'))
    performAll(world, command.insideRun)
    if (command.run === 'throws') throw new Error('run threw')
    return { sound: hooks, 'no cancel': { done }, 'no done': { cancel }, async: Promise.resolve(hooks) }[
      command.run
    ]
  }
  const work = { run, hooks, end, write: (text) => (unread.push(text), log.write(text)) }
  return work
}
