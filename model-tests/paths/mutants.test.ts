import { setTimeout } from 'node:timers/promises'
import { expect, onTestFinished, test, vi } from 'vitest'
import { charts } from './charts.js'
import { mutantsOf } from './mutants.js'
import { takeApart } from './parts.js'
import * as product from './subject.js'

test.for(charts)(
  'the $machine.id chart breaks the contract if any one transition, target, guard or effect is changed',
  { timeout: 600_000 },
  async (chart) => {
    const { machine } = chart
    const paths = chart.find().sort((a, b) => a.story.length - b.story.length)
    tolerateCrashes()
    const [survivors, catchers] = [[], []]
    for (const mutant of mutantsOf(machine)) {
      const subject = await productWith(mutant.machine)
      // A path that caught a neighbour is the likeliest to catch this one.
      const suspects = new Set([...catchers, ...paths].filter(({ met }) => met.includes(mutant.met)))
      const catcher = await firstBroken(suspects, (path) => chart.follow(subject, path))
      if (catcher) catchers.unshift(catcher)
      else survivors.push(mutant.name)
    }
    expect(survivors).toEqual([])

    // It was the change that broke them, and not the copying or the loading.
    const unchanged = await productWith(takeApart(machine).build())
    for (const path of new Set(catchers)) await chart.follow(unchanged, path)
  },
)

async function firstBroken(paths, follow) {
  for (const path of paths) {
    try {
      await follow(path)
    } catch {
      return path
    }
  }
}

/** The core is built round its charts as it loads. The agent's charts are run as they are. */
async function productWith(machine) {
  const name = `${machine.id}Machine`
  if (name in product) return { ...product, [name]: machine }
  const file = `../../machines/${machine.id}-machine.js`
  vi.resetModules()
  vi.doMock(file, async (original) => ({ ...(await original()), [name]: machine }))
  const subject = await import('./subject.js')
  vi.doUnmock(file)
  return subject
}

/** A broken chart can throw where nobody listens, and make XState complain. */
function tolerateCrashes() {
  const ignore = () => {}
  const events = ['uncaughtException', 'unhandledRejection']
  const warn = vi.spyOn(console, 'warn').mockImplementation(ignore)
  for (const event of events) process.on(event, ignore)
  onTestFinished(async () => {
    await setTimeout()
    for (const event of events) process.off(event, ignore)
    warn.mockRestore()
  })
}
