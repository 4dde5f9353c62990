import { afterEach, beforeEach, expect, vi } from 'vitest'
import { createActor } from 'xstate'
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
