import { createOutputLog } from 'xstate-jobs'
import { setUp } from '../../support/core.js'
import { begin } from '../registry/support.js'

/** A job of each sort that has output. `write` gives it text, which a final-output job shows once settled. */
export function producing(sort = 'log', { log: logOptions, registry, hooks } = {}) {
  const world = setUp(registry)
  const log = createOutputLog(logOptions)
  let pending = ''
  const readOutput = () => [pending, (pending = '')][0]
  const own = { log: { log }, readOutput: { readOutput }, final: {} }[sort]
  const { id, settle } = begin(world.jobs, world.owner, { hooks: { ...own, ...hooks } })
  return {
    ...world,
    id,
    log,
    write: sort === 'log' ? log.write : (text) => void (pending += text),
    settle: (status = 'completed') => settle({ status, output: pending }),
  }
}

/** A store that takes `budget` bytes, then writes what it can of the next piece and throws. */
export function spillOf(maxBytes, budget = Infinity) {
  const bytes = new Uint8Array(maxBytes)
  const calls = []
  const store = {
    write(position, piece) {
      bytes.set(piece.subarray(0, Math.max(0, budget)), position)
      if ((budget -= piece.length) < 0) throw new Error('disk full')
    },
    read: (position, into) => into.set(bytes.subarray(position, position + into.length)),
    release: () => calls.push('release'),
  }
  return { maxBytes, calls, open: () => (calls.push('open'), store) }
}

export const numbers = (count) => Array.from({ length: count }, (_, n) => `${n + 1}\n`).join('')

export async function collect(pages) {
  let text = ''
  for await (const page of pages) text += page.text
  return text
}
