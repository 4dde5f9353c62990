import { readFileSync } from 'node:fs'
import { cpus } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'

/** `BENCH_SCALE=10` makes the shell's and the store's work ten times as large. */
export const scale = Number(process.env.BENCH_SCALE ?? 1)

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1]
}

export async function elapsedMs(work) {
  const startedAt = performance.now()
  await work()
  return performance.now() - startedAt
}

/** The median of each contender over rounds in which they take turns, so that a busy spell hits all alike. */
export async function alternate(rounds, contenders) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]))
  for (let round = 0; round < rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) results[name].push(await measure())
  }
  return Object.fromEntries(Object.entries(results).map(([name, values]) => [name, median(values)]))
}

export function printHeader(title) {
  console.log(`\n${title} (Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model})`)
}

export function printRow(name, figures, target, met) {
  console.log(
    `${name.padEnd(44)} ${figures.padEnd(58)} ${target ? `${met ? 'met' : 'MISSED'}: ${target}` : ''}`,
  )
}

/** Gives a function that ends the watch and tells the longest turn of the event loop. Its CPU time leaves out other programs. */
export function watchStalls() {
  const now = () => ({
    cpuMs: parseInt(readFileSync('/proc/thread-self/schedstat', 'utf8')) / 1e6,
    wallMs: performance.now(),
  })
  const longest = { cpuMs: 0, wallMs: 0 }
  let last = now()
  const timer = setInterval(() => {
    const next = now()
    for (const key in longest) longest[key] = Math.max(longest[key], next[key] - last[key])
    last = next
  }, 1)
  return () => sleep(2).then(() => (clearInterval(timer), longest))
}
