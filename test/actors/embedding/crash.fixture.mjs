// Crashes a machine round each embedding, in each way, and prints what came of it.
import { setTimeout as sleep } from 'node:timers/promises'
import { createActor, createMachine, waitFor } from 'xstate'
import { createJobRegistry, fromJob, fromOwner, fromRegistry, registryOf } from 'xstate-jobs'

const outcomes = []
let outcome
process.on('uncaughtException', () => outcome.uncaught++)

const job = {
  kind: 'bash',
  label: 'waits',
  run() {
    let resolve
    const done = new Promise((settle) => (resolve = settle))
    return { done, cancel: () => (outcome.cancels++, resolve({ status: 'killed' })) }
  },
}
const embeddings = [
  [fromRegistry(), (ref) => (registryOf(ref).attachController('test'), registryOf(ref).start(job))],
  [fromOwner(createJobRegistry()), (ref) => ref.send({ type: 'job.start', job })],
  [fromJob(() => job)],
]
const watchers = {
  nobody() {},
  subscriber: (root) => root.subscribe(() => {}),
  'error-observer': (root) => root.subscribe({ error: () => outcome.handled++ }),
  waitFor: (root) => waitFor(root, () => false).catch(() => outcome.handled++),
}
const on = {
  crash: {
    actions() {
      throw new Error('boom')
    },
  },
}

for (const [src, start] of embeddings) {
  for (const culprit of ['root', 'nested parent', 'grandparent']) {
    outcomes.push((outcome = { cancels: 0, uncaught: 0, handled: 0 }))
    const parent = createMachine({ invoke: { src, systemId: 'subject' }, on })
    const root = createActor(
      culprit === 'root' ? parent : createMachine({ invoke: { src: parent, systemId: 'parent' }, on }),
    )
    watchers[process.argv[2]](root)
    root.start()
    start?.(root.system.get('subject'))
    const target = culprit === 'nested parent' ? root.system.get('parent') : root
    target.send({ type: 'crash' })
    // XState rethrows from a zero timeout, which fires before this one.
    await sleep(1)
  }
}
console.log(JSON.stringify(outcomes))
