// Part of `npm run bench:shell`: how long the event loop stalls while a reader keeps up with a flood of progress frames.
import { setTimeout as sleep } from 'node:timers/promises'
import { createJobRegistry } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { createJobTools } from 'xstate-jobs/tools'
import { printHeader, printRow, watchStalls } from './measure.js'

const jobs = createJobRegistry({ maxFinishedJobsPerOwner: 2 })
const owner = jobs.createOwner('bench')
const { tools } = createJobTools({ jobs, owner })
const floodMs = 1500

const floods = {
  'a bar': String.raw`yes 'Downloading 42% [========>           ] 420/1000' | tr '\n' '\r'`,
  'two redrawn lines': String.raw`yes $'\e[2Alayer one 42%\nlayer two 17%'`,
}

async function polling(read) {
  for (const until = performance.now() + floodMs; performance.now() < until; await sleep(100)) read()
}

const readers = {
  nobody: () => sleep(floodMs),
  async follow(id) {
    for await (const _ of jobs.follow(id, owner, { signal: AbortSignal.timeout(floodMs) }));
  },
  watch: (id) => jobs.watch(id, floodMs, owner, { pattern: '(error|failed): \\w+' }),
  'a tail': (id) => polling(() => jobs.peek(id, owner, { tailLines: 10, maxBytes: 4000 })),
  'read, 16 kB': (id) => polling(() => jobs.read(id, owner, { maxBytes: 16_000 })),
  'read, 1 MiB': (id) => polling(() => jobs.read(id, owner)),
  "a tool's wait": (id) => tools.job_output.execute({ job_id: id, wait: true, timeout_ms: floodMs }),
}

function printStall(name, { cpuMs, wallMs }) {
  printRow(name, `${cpuMs.toFixed(0)} ms of CPU; ${wallMs.toFixed(0)} ms by the clock`, '25 ms', cpuMs <= 25)
}

// Loading the pattern engine is a stall of its own, once in a host's life.
await jobs.watch(jobs.start(shellJob({ command: 'echo a', owner })), 10_000, owner, { pattern: 'a' })
for (const [flood, command] of Object.entries(floods)) {
  printHeader(`The longest stall under ${flood}`)
  let id
  for (const [name, read] of Object.entries(readers)) {
    id = jobs.start(shellJob({ command, owner }))
    const stalls = watchStalls()
    await read(id)
    printStall(name, await stalls())
    jobs.kill(id, owner)
    await jobs.wait(id, 10_000, owner)
  }
  const stalls = watchStalls()
  jobs.peek(id, owner, { maxBytes: 16_000 })
  printStall('one read of the ended log', await stalls())
}
await jobs.dispose()
