// Run with `npm run bench:shell`, on Linux. Each figure stands beside its baseline from the same run.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { execa } from 'execa'
import treeKill from 'tree-kill'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { alternate, elapsedMs, printHeader, printRow, scale } from './measure.js'

const jobs = createJobRegistry({ maxConcurrentJobsPerOwner: 200 * scale, maxFinishedJobsPerOwner: 1 })
jobs.attachController('bench')
const start = (command, options) => jobs.start(shellJob({ command, ...options }))
const settled = (id) => jobs.wait(id, 120_000)
const ready = (id) => jobs.watch(id, 10_000, undefined, { pattern: 'ready' })
const raw = (command, options) => spawn('bash', ['--norc', '-c', command], options)
const viaExeca = (command) => execa('bash', ['--norc', '-c', command], { reject: false })
const ms = (value) => `${value.toFixed(1)} ms`

async function rssMiB() {
  await sleep(100)
  globalThis.gc()
  await sleep(100)
  return process.memoryUsage.rss() / 2 ** 20
}

/** Of this process and of the children that it has waited for. The kernel counts theirs in hundredths of a second. */
function cpuMs() {
  const [user, system] = readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ').slice(13, 15)
  const own = process.cpuUsage()
  return (own.user + own.system) / 1000 + 10 * (Number(user) + Number(system))
}

async function cpuMsOf(work) {
  const before = cpuMs()
  await work()
  return cpuMs() - before
}

async function liveJobs() {
  const count = 200 * scale
  const many = (begin) => Array.from({ length: count }, () => begin('sleep 300'))
  const before = await rssMiB()
  const heapBefore = process.memoryUsage().heapUsed
  let ids
  const startMs = await cpuMsOf(() => (ids = many(start)))
  const ours = (await rssMiB()) - before
  const heapKiB = (process.memoryUsage().heapUsed - heapBefore) / 1024 / count
  const stopMs = await cpuMsOf(() => Promise.all(ids.map((id) => jobs.kill(id) && settled(id))))
  printRow(
    `${count} live jobs`,
    `+${ours.toFixed(1)} MiB; ${heapKiB.toFixed(1)} KiB of heap each`,
    `+${8 * scale} MiB`,
    ours <= 8 * scale,
  )
  printRow('', `${ms((startMs + stopMs) / count)} of CPU to start and stop each`)
  for (const [name, begin] of Object.entries({ 'raw spawn': raw, execa: viaExeca })) {
    await rssMiB()
    const heapBetween = process.memoryUsage().heapUsed
    const children = many(begin)
    await rssMiB()
    printRow(
      '',
      `${name}: ${((process.memoryUsage().heapUsed - heapBetween) / 1024 / count).toFixed(1)} KiB of heap each`,
    )
    await Promise.all(children.map((child) => (child.kill(), once(child, 'close'))))
  }
}

async function flood() {
  const [name, command] = [`${scale} GiB unread`, `yes | head -c ${scale * 2 ** 30}`]
  const before = await rssMiB()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss() / 2 ** 20)), 20)
  const { ours, piped } = await alternate(Math.ceil(5 / scale), {
    piped: () => elapsedMs(() => once(raw(`${command} | cat > /dev/null`), 'close')),
    ours: () => elapsedMs(() => jobs.wait(start(command), 600_000)),
  })
  clearInterval(sampler)
  const ratio = ours / piped
  printRow(
    `${name}: time`,
    `${ms(ours)}; | cat > /dev/null ${ms(piped)}; ${ratio.toFixed(2)}×`,
    '1.1×',
    ratio <= 1.1,
  )
  printRow(`${name}: host memory`, `+${(peak - before).toFixed(1)} MiB`, '+6 MiB', peak - before <= 6)
}

async function shortJob(name) {
  const contenders = {
    baseline: () => once(raw('true'), 'close'),
    peer: () => viaExeca('true'),
    ours: () => settled(start('true')),
  }
  const inTurns = (rounds, measure) =>
    alternate(
      rounds,
      Object.fromEntries(Object.entries(contenders).map(([key, run]) => [key, () => measure(run)])),
    )
  const batch = 40
  const cpuOfEach = async (run) =>
    (await cpuMsOf(async () => {
      for (let done = 0; done < batch; done++) await run()
    })) / batch
  for (const [unit, { ours, baseline, peer }] of Object.entries({
    time: await inTurns(200, elapsedMs),
    CPU: await inTurns(7, cpuOfEach),
  })) {
    const ratio = ours / baseline
    printRow(
      `${name}: ${unit}`,
      `${ms(ours)}; execa ${ms(peer)}; raw spawn ${ms(baseline)}; ${ratio.toFixed(2)}×`,
      '1.6×',
      ratio <= 1.6,
    )
  }
}

async function amongOthers(count, measure) {
  const others = raw(`for n in {1..${count}}; do sleep 600 & done; echo; wait`, { detached: true })
  try {
    await once(others.stdout, 'data')
    await measure(`true among ${count} more processes`)
  } finally {
    process.kill(-Number(others.pid))
  }
}

async function shortTerminalJob() {
  const { ours, baseline } = await alternate(200, {
    baseline: () => elapsedMs(() => settled(start('true'))),
    ours: () => elapsedMs(() => settled(start('true', { tty: true }))),
  })
  const ratio = ours / baseline
  printRow(
    'true on a terminal',
    `${ms(ours)}; plain job ${ms(baseline)}; ${ratio.toFixed(2)}×`,
    '2×',
    ratio <= 2,
  )
}

async function terminalFlood() {
  // Long lines, since a terminal's cost is mostly per line.
  const command = `yes ${'x'.repeat(999)} | head -c 1073741824`
  const pipeMs = await elapsedMs(() => settled(start(command)))
  const before = await rssMiB()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss() / 2 ** 20)), 20)
  const id = start(command, { tty: true })
  const tookMs = await elapsedMs(() => jobs.wait(id, 600_000))
  clearInterval(sampler)
  const { size } = jobs.peek(id, undefined, { tailLines: 1 })
  if (size < 2 ** 30) throw new Error(`only ${size} bytes came through the terminal`)
  const growth = peak - before
  printRow('1 GiB through a terminal: host memory', `+${growth.toFixed(1)} MiB`, '+30 MiB', growth <= 30)
  printRow(
    '1 GiB through a terminal: time',
    `${ms(tookMs)}; plain job ${ms(pipeMs)}; ${(tookMs / pipeMs).toFixed(1)}×`,
  )
}

async function cancel(name, command, graceMs, signal, targetMs) {
  const { ours, baseline, peer } = await alternate(15, {
    async peer() {
      const child = viaExeca(command)
      await once(child.stdout, 'data')
      return elapsedMs(() => Promise.all([promisify(treeKill)(child.pid, signal), child]))
    },
    async baseline() {
      const child = raw(command, { detached: true })
      await once(child.stdout, 'data')
      return elapsedMs(() => process.kill(-Number(child.pid), signal) && once(child, 'close'))
    },
    async ours() {
      const id = start(command, { graceMs })
      await ready(id)
      return elapsedMs(() => jobs.kill(id) && settled(id))
    },
  })
  printRow(
    name,
    `${ms(ours)}; ${signal} by tree-kill ${ms(peer)}, to a group ${ms(baseline)}`,
    `${targetMs} ms`,
    ours <= targetMs,
  )
}

printHeader('Shell jobs')
await settled(start('true'))
await flood()
await liveJobs()
await shortJob('true')
await amongOthers(250 * scale, shortJob)
await cancel('cancel to settled', 'sleep 300 & echo ready; wait', 3000, 'SIGTERM', 50)
await cancel(
  'the same, TERM ignored, 300 ms grace',
  "trap '' TERM; echo ready; sleep 300; :",
  300,
  'SIGKILL',
  400,
)
if (scale === 1) {
  await shortTerminalJob()
  await terminalFlood()
}
await jobs.dispose()
