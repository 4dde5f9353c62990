// A host that does a round of work and is killed at a chosen event. It prints what it hands out as JSON lines.
import { once } from 'node:events'
import { writeSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'

const { state, cwd, round, only, atEvent, fromRestore, lateMs } = JSON.parse(process.argv[2])
const say = (fact) => writeSync(1, `${JSON.stringify(fact)}\n`)
const die = () => process.kill(process.pid, 'SIGKILL')

// Another thread can strike in the middle of a call, such as a write.
const trigger = new Int32Array(new SharedArrayBuffer(4))
if (lateMs) {
  const source = `const trigger = require('node:worker_threads').workerData
    Atomics.wait(trigger, 0, 0); Atomics.wait(trigger, 0, 1, ${lateMs}); process.kill(process.pid, 'SIGKILL')`
  await once(new Worker(source, { eval: true, workerData: trigger }), 'online')
}

// How much there is to restore depends on the machine's speed, so most counts begin after that.
let events = fromRestore ? 0 : -Infinity
function event(name) {
  if ((only && name !== only) || ++events !== atEvent) return
  say({ moment: name })
  if (!lateMs) die()
  Atomics.store(trigger, 0, 1)
  Atomics.notify(trigger, 0)
}
const counted =
  (name, action) =>
  (...values) => {
    event(name)
    const result = action(...values)
    event(name)
    return result
  }

const store = openSqliteStore(state)
const countedStore = {
  ...store,
  add: counted('add', store.add.bind(store)),
  reattach: counted('reattach', store.reattach.bind(store)),
  update: (job) => counted(job.finishedAt ? 'ending' : 'update', () => store.update(job))(),
}
const jobs = createJobRegistry({ store: countedStore, maxConcurrentJobsPerOwner: 1000 })
jobs.attachController('test')
const owner = jobs.createOwner('chat')
if (!fromRestore) events = 0
const notices = jobs.openNotices(owner, {})

function start(name, rest, persist) {
  const label = `${name}-${round}`
  const job = shellJob({ command: `echo ${label} | tee -a runs; ${rest}`, label, owner, cwd, persist })
  const run = (stored) => {
    const hooks = job.run(stored)
    hooks.log.watch(() => event('output'))
    const { persistence } = hooks
    if (persist) persistence.commit = counted('commit', persistence.commit.bind(persistence))
    return hooks
  }
  const id = jobs.start({ ...job, run: counted('run', run) })
  say({ id, label })
  return id
}

const persistent = start('persistent', 'echo more; exit 3', true)
const short = start('short', 'echo more; exit 4', false)
const endless = start('endless', 'sleep 300 & wait', round % 4 === 0)
await jobs.wait(short, 20_000, owner)
for (const { id } of notices.take() ?? []) say({ notice: id })
jobs.kill(endless, owner)
await jobs.wait(persistent, 20_000, owner)
jobs.read(persistent, owner)
die()
