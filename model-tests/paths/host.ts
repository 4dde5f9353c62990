import { expect } from 'vitest'
import { createFakeJob, createVirtualClock } from 'xstate-jobs/testing'
import { flush } from '../../test/support/core.js'
import { openMemoryStore } from '../memory-store.js'
import { innermost } from './walk.js'

/** Longer than any path lasts. */
export const neverMs = 1_000_000

/** All that a host gives its registry, with a list of what it has `heard` since it last looked. */
export function createHost(store = openMemoryStore()) {
  const [clock, heard, actions, states] = [createVirtualClock(), [], new Map(), new Map()]
  const onWarning = (message) => heard.push(`warning: ${message}`)
  const inspect = ({ type, actorRef, action, snapshot }) => {
    if (!actions.has(actorRef)) actions.set(actorRef, [])
    if (type === '@xstate.action') actions.get(actorRef).push(action.type)
    if (type === '@xstate.microstep') states.get(actorRef)?.push(innermost(snapshot.value))
  }
  const actorsAtWork = () => [...actions.keys()].filter((actor) => actor.getSnapshot().status === 'active')
  return {
    clock,
    store,
    heard,
    actorsAtWork,
    actionsOf: (actor) => actions.get(actor),
    /** The states that an inspector has seen the actor enter since this was last asked, however briefly. */
    statesEnteredBy(actor) {
      const seen = states.get(actor) ?? []
      states.set(actor, [innermost(actor.getSnapshot().value)])
      return seen.filter((state, index) => index > 0 && state !== seen[index - 1])
    },
    options: { clock, store, onWarning, inspect },

    /** Makes a move, and lets promises run. A refusal is something to hear, like any other answer. */
    async make(move) {
      try {
        await move()
      } catch (error) {
        if (error.name !== 'JobError') throw error
        heard.push(`refused: ${error.code}`)
      }
      await flush()
    },

    /** Disposal must end with no help from the clock, and leave nothing behind. */
    async expectCleanEnd(jobs, story) {
      const disposal = track(jobs.dispose())
      await flush()
      expect(
        [disposal.result, clock.pendingTimers, actorsAtWork().map(({ id }) => id), store.isClosed],
        `the end of: ${story}`,
      ).toEqual(['resolved', 0, [], true])
    },
  }
}

/** Nothing awaits a promise of the registry's, so one that hangs is seen as `pending`. */
export function track(promise, describe = (_value) => 'resolved') {
  const tracked = { result: 'pending' }
  promise.then(
    (value) => (tracked.result = describe(value)),
    (error) => (tracked.result = `rejected: ${error.name === 'JobError' ? error.code : error.name}`),
  )
  return tracked
}

/** A fake job that stops only when it is told to, and whose `cancel` is heard. */
export function slowJob(onCancel, { hooks = (_self) => ({}), ...declaration } = {}) {
  const fake = createFakeJob({ ignoresCancel: true, streams: false, stopTimeoutMs: neverMs, ...declaration })
  return { ...fake, run: (_, self) => ({ ...fake.run(), cancel: onCancel, ...hooks(self) }) }
}

/** What `start` would answer. A `run` that throws leaves nothing behind, so it can ask. */
export function verdictOn(jobs, owner, declaration = {}) {
  const run = () => {
    throw admitted
  }
  try {
    jobs.start({ kind: 'probe', label: 'probe', owner, run, ...declaration })
  } catch (error) {
    return error.code
  }
}

const admitted = { code: 'admitted' }
