// Run with `npm run bench:shell`, on Linux: how long a host's jobs and helpers outlast its SIGKILL.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { elapsedMs, printHeader, printRow } from './measure.js'

const host = (count) => `
  import { createJobRegistry } from 'xstate-jobs'
  import { shellJob } from 'xstate-jobs/shell'
  const jobs = createJobRegistry({ maxConcurrentJobsPerOwner: ${count} })
  jobs.attachController('bench')
  for (let started = 0; started < ${count}; started++) {
    const id = jobs.start(shellJob({ command: 'echo ready; exec sleep 300' }))
    await jobs.watch(id, 60_000, undefined, { pattern: 'ready' })
  }
  console.log('ready')`

/** The parent of a live process. A zombie has none. */
function parentOf(pid) {
  try {
    const [state, parent] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ')
    return state === 'Z' ? undefined : Number(parent)
  } catch {
    return undefined
  }
}

function descendantsOf(root) {
  const parents = readdirSync('/proc')
    .map(Number)
    .filter(Boolean)
    .map((pid) => [pid, parentOf(pid)])
  const found = new Set([root])
  for (const ancestor of found) for (const [pid, parent] of parents) if (parent === ancestor) found.add(pid)
  return [...found]
}

const forks = () => Number(/^processes (\d+)/m.exec(readFileSync('/proc/stat', 'utf8'))[1])

printHeader("A host's SIGKILL")
for (const count of [10, 100, 1000]) {
  const child = spawn(process.execPath, ['--input-type=module', '-e', host(count)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  await once(child.stdout, 'data')
  const processes = descendantsOf(child.pid)
  const forksBefore = forks()
  const tookMs = await elapsedMs(async () => {
    child.kill('SIGKILL')
    for (const pid of processes) while (parentOf(pid) !== undefined) await sleep(2)
  })
  const figures = `${tookMs.toFixed(0)} ms for ${processes.length} processes; ${forks() - forksBefore} forks and threads`
  printRow(`${count} jobs`, figures, '3,000 ms', tookMs <= 3000)
}
