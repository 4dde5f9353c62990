// Run with `npm run bench:shell`. Each figure stands beside its baseline from the same run.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { alternate, elapsedMs, printHeader, printRow } from './measure.js'

const jobs = createJobRegistry({ maxConcurrentJobsPerOwner: 200, maxFinishedJobsPerOwner: 1 })
jobs.attachController('bench')
const start = (command, options) => jobs.start(shellJob({ command, ...options }))
const settled = (id) => jobs.wait(id, 120_000)
const ready = (id) => jobs.watch(id, 10_000, undefined, { pattern: 'ready' })
const raw = (command, options) => spawn('bash', ['--norc', '-c', command], options)
const ms = (value) => `${value.toFixed(1)} ms`

async function rssMiB() {
  globalThis.gc()
  await sleep(100)
  return process.memoryUsage.rss() / 2 ** 20
}

async function liveJobs() {
  const before = await rssMiB()
  const ids = Array.from({ length: 200 }, () => start('sleep 300'))
  const ours = (await rssMiB()) - before
  const between = await rssMiB()
  const children = Array.from({ length: 200 }, () => raw('sleep 300'))
  const baseline = (await rssMiB()) - between
  await Promise.all(children.map((child) => (child.kill(), once(child, 'close'))))
  await Promise.all(ids.map((id) => jobs.kill(id) && settled(id)))
  printRow(
    '200 live jobs',
    `+${ours.toFixed(1)} MiB; raw spawns +${baseline.toFixed(1)} MiB`,
    '+15 MiB',
    ours <= 15,
  )
}

async function flood() {
  const command = 'yes | head -c 1073741824'
  const before = await rssMiB()
  let peak = before
  const sampler = setInterval(() => (peak = Math.max(peak, process.memoryUsage.rss() / 2 ** 20)), 20)
  let stallMs = 0
  const { ours, baseline, piped } = await alternate(5, {
    piped: () => elapsedMs(() => once(raw(`${command} | cat > /dev/null`), 'close')),
    baseline: () => elapsedMs(() => once(raw(`${command} > /dev/null`), 'close')),
    async ours() {
      const delay = monitorEventLoopDelay({ resolution: 1 })
      delay.enable()
      const tookMs = await elapsedMs(() => settled(start(command)))
      delay.disable()
      stallMs = Math.max(stallMs, delay.max / 1e6)
      return tookMs
    },
  })
  clearInterval(sampler)
  const ratio = ours / baseline
  printRow(
    '1 GiB unread: time',
    `${ms(ours)}; > /dev/null ${ms(baseline)}; ${ratio.toFixed(2)}×`,
    '2.5×',
    ratio <= 2.5,
  )
  printRow(
    '1 GiB unread: any pipe costs',
    `| cat > /dev/null ${ms(piped)}; ${(piped / baseline).toFixed(2)}×`,
  )
  printRow('1 GiB unread: host memory', `+${(peak - before).toFixed(1)} MiB`, '+10 MiB', peak - before <= 10)
  printRow('1 GiB unread: longest stall', ms(stallMs), '25 ms', stallMs <= 25)
}

async function shortJob() {
  const { ours, baseline } = await alternate(300, {
    baseline: () => elapsedMs(() => once(raw('true'), 'close')),
    ours: () => elapsedMs(() => settled(start('true'))),
  })
  const ratio = ours / baseline
  printRow('true', `${ms(ours)}; raw spawn ${ms(baseline)}; ${ratio.toFixed(2)}×`, '2.5×', ratio <= 2.5)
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
  const { ours, baseline } = await alternate(15, {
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
  printRow(name, `${ms(ours)}; ${signal} to a raw group ${ms(baseline)}`, `${targetMs} ms`, ours <= targetMs)
}

printHeader('Shell jobs')
await settled(start('true'))
await flood()
await terminalFlood()
await liveJobs()
await shortJob()
await shortTerminalJob()
await cancel('cancel to settled', 'sleep 300 & echo ready; wait', 3000, 'SIGTERM', 50)
await cancel(
  'the same, TERM ignored, 300 ms grace',
  "trap '' TERM; echo ready; sleep 300; :",
  300,
  'SIGKILL',
  400,
)
await jobs.dispose()
