import { expect, test } from 'vitest'
import { flush } from '../../support/core.js'
import { producing } from './support.js'

const hideCursor = '\x1b[?25l'
const eraseLineAbove = '\x1b[1A\x1b[2K\r'

async function watching(printed) {
  const job = producing()
  await job.jobs.filter(job.id, 'loads the matcher', job.owner)
  job.write(printed)
  let answer
  const watch = job.jobs.watch(job.id, 60_000, job.owner, { pattern: 'Tests \\d+ passed' })
  void watch.then((result) => (answer = result))
  /** What the watch has answered once this much more time has passed. */
  const after = async (ms) => {
    await flush()
    for (let passed = 0; passed < ms; passed += 50) {
      job.clock.increment(50)
      await flush()
    }
    return answer?.line?.text
  }
  return { ...job, watch, after }
}

test('a line of a program that never redraws counts at once', async () => {
  const { after } = await watching('Tests 0 passed\n')
  expect(await after(0)).toBe('Tests 0 passed')
})

test('a line of a program that redraws counts only once it has stayed', async () => {
  const { after, write } = await watching(`${hideCursor}Tests 0 passed\n`)
  expect(await after(1000)).toBeUndefined()
  write(`${eraseLineAbove}Tests 3 passed\n`)
  expect(await after(1000)).toBeUndefined()
  expect(await after(1000)).toBe('Tests 3 passed')
})

test.for([
  ['from below', `Tests 0 passed\n${eraseLineAbove}`],
  ['by a carriage return', 'Tests 0 passed\r\x1b[K'],
])('a frame that was erased %s never counts, though a filter finds it', async ([, erased]) => {
  const { after, settle, watch, jobs, id, owner } = await watching(`${hideCursor}${erased}Tests 1 failed\n`)
  expect(await after(3000)).toBeUndefined()
  await settle()
  expect((await watch).result).toBe('finished')
  expect((await jobs.filter(id, 'passed', owner)).lines).toHaveLength(1)
  expect((await jobs.filter(id, 'passed', owner, { settled: true })).lines).toEqual([])
})

test('the last frame of a job that has ended counts at once', async () => {
  const { settle, watch } = await watching(`${hideCursor}Tests 3 passed\n`)
  await settle()
  expect(await watch).toMatchObject({ result: 'matched', line: { text: 'Tests 3 passed' } })
})
