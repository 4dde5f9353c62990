// Measures one scenario on one contender, in a process of its own: node --expose-gc scenarios.js NAME WHO [SCALE]
import assert from 'node:assert/strict'
import { contenders } from './contenders.js'
import { median } from './measure.js'

const [name, who, scale = 1] = process.argv.slice(2)
const { jobs, addOwner } = await contenders[who]()
const ownerCount = 1000 * scale
const nextTurn = () => new Promise(setImmediate)
const addOwners = (count) => Array.from({ length: count }, (_, index) => addOwner(`owner-${index}`))

let onDone
let settled = 0
jobs.onJobDone(() => {
  settled++
  onDone?.()
})

function startLive(owner) {
  let end
  const done = new Promise((resolve) => (end = resolve))
  const hooks = { done, cancel: () => end({ status: 'killed' }) }
  jobs.start({ kind: 'bash', label: 'npm test', owner, run: () => hooks })
  return end
}

function cycle(owner) {
  return new Promise((resolve) => {
    onDone = resolve
    startLive(owner)({ status: 'completed', detail: 'exit code: 0' })
  })
}

/** Ten at a time, which is each owner's limit. */
async function keepFinished(owners, each) {
  for (let kept = 0; kept < each; kept += 10) {
    for (const { owner } of owners) {
      for (let index = 0; index < 10; index++)
        startLive(owner)({ status: 'completed', detail: 'exit code: 0' })
      await Promise.resolve()
    }
    await nextTurn()
  }
  assert.equal(jobs.list(owners[0].owner).filter(({ status }) => status === 'completed').length, each)
}

async function cpuMicroseconds(work) {
  const before = process.cpuUsage()
  await work()
  const { user, system } = process.cpuUsage(before)
  return user + system
}

async function heapBytes() {
  await nextTurn()
  gc()
  gc()
  return process.memoryUsage().heapUsed
}

async function cyclesWithoutRecords(count) {
  let total = 0
  for (let done = 0; done < count; done += 100) {
    const { owner, dispose } = addOwner('owner')
    total += await cpuMicroseconds(async () => {
      for (let index = 0; index < 100; index++) await cycle(owner)
    })
    await dispose()
  }
  return total / count
}

async function liveJobs(count) {
  const owners = addOwners(count)
  const heapBefore = await heapBytes()
  for (const { owner } of owners) for (let index = 0; index < 10; index++) startLive(owner)
  const liveMemory = ((await heapBytes()) - heapBefore) / (10 * count)
  const settledBefore = settled
  const cost = await cpuMicroseconds(() => Promise.all(owners.map(({ dispose }) => dispose())))
  assert.equal(settled - settledBefore, 10 * count)
  return { liveMemory, dispose: cost / count }
}

const scenarios = {
  empty: async () => ({ cycle: await cyclesWithoutRecords(20_000 * scale) }),

  async records() {
    const owners = addOwners(ownerCount)
    const ownerAt = (index) => owners[index % ownerCount].owner
    const before = await heapBytes()
    await keepFinished(owners, 50)
    const finishedMemory = ((await heapBytes()) - before) / (50 * ownerCount)
    const listMany = () => {
      for (let index = 0; index < 1000; index++) assert.equal(jobs.list(ownerAt(index)).length, 50)
    }
    // V8's threads go on working after a forced collection, and their CPU time falls on the first few batches.
    const batches = []
    while (batches.length < 9) batches.push(await cpuMicroseconds(listMany))
    const list = median(batches) / 1000
    const cycles = await cpuMicroseconds(async () => {
      for (let index = 0; index < 5000; index++) await cycle(ownerAt(index))
    })
    return { finishedMemory, list, cycleAmongRecords: cycles / 5000 }
  },

  async live() {
    await liveJobs(300)
    return liveJobs(ownerCount)
  },

  async leak() {
    const before = await heapBytes()
    await cyclesWithoutRecords(1_000_000)
    return { grown: (await heapBytes()) - before }
  },
}

await cyclesWithoutRecords(10_000)
console.log(JSON.stringify(await scenarios[name]()))
// The registry must outlive the measurement of its memory.
jobs.list()
process.exit()
