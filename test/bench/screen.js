// What it costs a host to keep the screen of a terminal that is flooded for three seconds.
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import { createJobRegistry } from '../../dist/actors/index.js'
import { shellJob } from '../../dist/adapters/producers/shell/index.js'
import { keepScreen } from '../../dist/adapters/text/kept-screen.js'

const floods = {
  lines: `yes ${'a line of a flood '.repeat(4)}`,
  frames: String.raw`yes "$(printf '\033[?25l\033[H\033[32mframe\033[m\033[K\033[?25h')"`,
}

for (const [name, command] of Object.entries(floods)) {
  for (const isKept of [false, true]) {
    const jobs = createJobRegistry()
    jobs.attachController('bench')
    const id = jobs.start(shellJob({ command, tty: true }))
    if (isKept) void keepScreen(jobs, id, () => true)
    await sleep(1000)
    const sizeOf = () => jobs.peekBytes(id, undefined, { offset: Number.MAX_SAFE_INTEGER }).offset
    const [size, cpu, delay] = [sizeOf(), process.cpuUsage(), monitorEventLoopDelay()]
    delay.enable()
    await sleep(3000)
    const { user, system } = process.cpuUsage(cpu)
    const figures = [
      `${((sizeOf() - size) / 3e6).toFixed(1)} MB/s`,
      `${Math.round((user + system) / 30_000)}% of a core`,
      `longest stall ${Math.round(delay.max / 1e6)} ms`,
      `${Math.round(process.memoryUsage.rss() / 1e6)} MB resident`,
    ]
    delay.disable()
    console.log(`${name}, ${isKept ? 'with' : 'without'} a screen: ${figures.join(', ')}`)
    await jobs.dispose()
  }
}
