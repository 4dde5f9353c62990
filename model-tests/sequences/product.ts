// The product, in the shape in which `play` drives it and the model.
import { createActor, createMachine } from 'xstate'
import { createJobRegistry, createOutputLog, fromJob, fromOwner, ownerOf } from 'xstate-jobs'
import { openMemoryStore } from '../memory-store.js'

export const product = {
  createLog: createOutputLog,

  open({ hasStore, earlier, limits, reattach, ...options }) {
    const store = hasStore ? openMemoryStore({ disk: structuredClone(earlier?.disk), reattach }) : undefined
    const jobs = createJobRegistry({ ...limits, ...options, store })
    return { jobs, disk: store?.disk, storedIds: () => Object.keys(store?.disk.jobs ?? {}) }
  },

  invokeJob(registry, declaration, hear) {
    const parent = startParent({
      invoke: {
        src: fromJob(() => declaration, { registry, reject: false }),
        onDone: { actions: ({ event }) => hear({ type: 'job.done', ...event.output }) },
        onError: { actions: ({ event }) => hear({ type: 'job.refused', error: event.error }) },
      },
    })
    return { leave: () => void parent.stop() }
  },

  invokeOwner(registry, id, hear) {
    let refusal
    const parent = startParent({
      invoke: {
        id: 'owner',
        src: fromOwner(registry),
        input: { id },
        onError: { actions: ({ event }) => (refusal = event.error) },
      },
      on: { 'job.*': { actions: ({ event }) => hear(event) } },
    })
    if (refusal) throw refusal
    const ref = parent.getSnapshot().children.owner
    return {
      owner: ownerOf(ref),
      start: (job) => ref.send({ type: 'job.start', job }),
      leave: () => void parent.stop(),
    }
  },
}

const startParent = (config) => createActor(createMachine(config), { logger() {} }).start()
