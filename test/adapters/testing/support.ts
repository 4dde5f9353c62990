import { syncBuiltinESMExports } from 'node:module'
import timers from 'node:timers/promises'
import { afterAll, beforeAll, vi } from 'vitest'
import { createOutputLog } from 'xstate-jobs'

/**
 * A check of a correct producer that writes `a`, and `b` as it ends. `flaws` replaces parts of it; each part gets
 * the running work. With `resets`, `create` forgets earlier leaks.
 */
export function subject({ resets = true, durationMs = 40, logs = false, ...flaws } = {}) {
  let counter = { open: 0 }
  const parts = {
    begin() {},
    cancel: (work) => work.stop(),
    release: (work) => work.close(),
    settle: (work, status) => work.resolve({ status }),
    lastWords: (work) => work.write('b'),
    read: (work) => work.unread.splice(0).join(''),
    ...flaws,
  }
  const run = (input) => {
    const log = logs ? createOutputLog() : undefined
    const mine = counter
    const work = { input, unread: [], cancels: 0, ended: false, begun: false, late: false }
    const done = new Promise((resolve, reject) => Object.assign(work, { resolve, reject }))
    const end = (status) => {
      if (work.ended) return
      work.ended = true
      for (const timer of timers) clearTimeout(timer)
      if (status === 'completed') parts.lastWords(work)
      parts.release(work, status)
      parts.settle(work, status)
    }
    work.write = log?.write ?? ((text) => work.unread.push(text))
    work.close = () => mine.open--
    work.stop = () => end('killed')
    mine.open++
    parts.begin(work)
    work.write('a')
    queueMicrotask(() => (work.begun = true))
    const timers = Number.isFinite(durationMs)
      ? [setTimeout(() => (work.late = true), durationMs / 4), setTimeout(end, durationMs, 'completed')]
      : []
    const cancel = () => (work.cancels++, parts.cancel(work))
    return { done, cancel, ...(log ? { log } : { readOutput: () => parts.read(work) }) }
  }
  return {
    create(input) {
      if (resets) counter = { open: 0 }
      return { kind: 'bash', label: 'subject', run: () => run(input) }
    },
    isReleased: () => counter.open === 0,
    expectedOutput: 'ab',
    seed: 1,
  }
}

export function fail(message) {
  throw new Error(message)
}

/**
 * Puts the kit and its subject on one virtual clock, which jumps to each next timer. What happens first then depends
 * on their delays alone, however slow the machine.
 */
export function useVirtualTime() {
  beforeAll(() => {
    vi.useFakeTimers({
      toFake: ['setTimeout', 'clearTimeout', 'setImmediate', 'clearImmediate', 'performance'],
    })
    vi.setTimerTickMode('nextTimerAsync')
    // Vitest leaves these real.
    vi.spyOn(timers, 'setTimeout').mockImplementation(virtualSleep)
    vi.spyOn(timers, 'setImmediate').mockImplementation(() => new Promise((resolve) => setImmediate(resolve)))
    syncBuiltinESMExports()
  })
  afterAll(() => {
    vi.useRealTimers()
    vi.restoreAllMocks()
    syncBuiltinESMExports()
  })
}

function virtualSleep(delayMs, value, { signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted()
    const timer = setTimeout(resolve, delayMs, value)
    signal?.addEventListener('abort', () => (clearTimeout(timer), reject(signal.reason)))
  })
}
