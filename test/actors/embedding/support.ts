import { afterEach, beforeEach, expect, vi } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { flush } from '../../support/core.js'

const actors = []
let warn

beforeEach(() => {
  warn = vi.spyOn(console, 'warn').mockImplementation(() => {})
})

// XState warns about events sent to stopped actors, so every embedding test also checks that it stayed silent.
afterEach(async () => {
  for (const actor of actors.splice(0)) actor.stop()
  await flush()
  const warnings = warn.mock.calls.flat()
  warn.mockRestore()
  expect(warnings).toEqual([])
})

/** Starts a machine, and stops it after the test. */
export function run(machine, options) {
  const actor = createActor(machine, options)
  actors.push(actor)
  return actor.start()
}

export function persist(actor) {
  return JSON.parse(JSON.stringify(actor.getPersistedSnapshot()))
}

/** A machine that invokes `src` as `job` while it is `working`. `heard` has the events that the child sent it. */
export function invoking(src, options = {}) {
  const heard = []
  const hear = { actions: ({ event }) => heard.push(event) }
  const machine = createMachine({
    id: 'app',
    initial: 'working',
    on: { 'job.*': hear },
    states: {
      working: {
        invoke: {
          id: 'job',
          src: 'src',
          onDone: { ...hear, target: 'idle' },
          onError: { ...hear, target: 'idle' },
        },
        on: { leave: 'idle', again: { target: 'working', reenter: true } },
      },
      idle: { on: { again: 'working' } },
    },
  }).provide({ actors: { src } })
  const parent = run(machine, options)
  return { parent, heard, child: () => parent.getSnapshot().children.job }
}
