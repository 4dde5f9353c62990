import { onTestFinished } from 'vitest'
import { startInspector } from 'xstate-jobs/inspector'
import { flush, setUp } from '../../../support/core.js'
import { viewerAt } from './viewer.js'

/** An inspector that closes when the test ends, and a viewer of it. */
export async function open(options = {}) {
  const inspector = await startInspector({ quiet: true, ...options })
  // It stays a moment for its viewer, which no test need wait for.
  onTestFinished(() => void inspector.close())
  return { ...inspector, viewer: viewerAt(inspector.url) }
}

/** The same, watching a registry of its own. */
export async function watched(options = {}) {
  const inspector = await open()
  return { ...inspector, ...setUp({ ...options, inspect: inspector.inspect }) }
}

/** The heap's size once everything that can go has gone. */
export async function collect() {
  await flush()
  globalThis.gc()
  return process.memoryUsage().heapUsed
}

/** The heap and the buffers. V8 frees dead buffers in the background after a collection, and the next one waits for that. */
export async function memoryInUse() {
  await collect()
  return (await collect()) + process.memoryUsage().external
}
