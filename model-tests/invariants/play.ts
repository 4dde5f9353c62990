import { isDeepStrictEqual } from 'node:util'
import { checkAtRest, checkGone, checkOrder, hearFirst } from './checks.js'
import { perform } from './commands.js'
import { Host } from './host.js'
import { checkAllAreTold } from './notices.js'
import type { Command, Program } from './programs.js'

/** Runs a program on real registries, and gives the invariants that it broke. */
export async function play(program: Program, met = new Set<string>()): Promise<string[]> {
  let host: Host | undefined
  for (const { opening, ticks } of program.hosts) {
    host = new Host(program, host, met, perform)
    const checkHearings = open(host, opening)
    for (const { commands, ms } of ticks) await pass(host, commands, ms)
    await shutDown(host)
    checkHearings()
    if (host.broken.length > 0) return [...new Set(host.broken)]
  }
  return []
}

function open(host: Host, opening: Command[]): () => void {
  const { registry } = host
  const [first, last, done]: [string[], string[], string[]] = [[], [], []]
  const latestEndings: string[] = []
  host.hearings.push(first, done)
  registry.attachController('test')
  registry.onChange((change) => {
    first.push(`${change.snapshot.label} ${change.type}`)
    hearFirst(host, change)
  })
  const ofType = (type: Command['type']) => opening.filter((command) => command.type === type)
  perform(host, ofType('listen'))
  registry.onChange(({ type, snapshot }) => last.push(`${snapshot.label} ${type}`))
  registry.onJobDone(({ label }) => done.push(`${label} ended`))
  registry.onJobDone(() => latestEndings.push(first.findLast((change) => change.endsWith('ended'))!))
  // Work that was found again before any listener could hear of it.
  for (const job of host.jobs) if (job.work) host.hold(job, job.id!)
  perform(host, [{ type: 'createOwner', target: 0, variant: 0 }, ...ofType('openNotices')])
  return () => {
    host.check(isDeepStrictEqual(first, last), 'all listeners hear one order')
    host.check(
      isDeepStrictEqual(done, latestEndings),
      'onJobDone follows its ending, before any other ending',
    )
    checkOrder(host)
  }
}

async function pass(host: Host, commands: Command[], ms: number): Promise<void> {
  perform(host, commands)
  for (const step of ms > 0 ? [0, ms] : [0]) {
    await host.clock.advance(step)
    checkAtRest(host)
  }
}

async function shutDown(host: Host): Promise<void> {
  const { registry, clock } = host
  for (const settle of host.settlers.splice(0)) settle(true)
  await pass(host, [], 0)
  // With a store, what is still owed is left for the next host to tell.
  if (!host.store) checkAllAreTold(host)
  host.isClosing = true
  let isClosed = false
  host.track(registry[Symbol.asyncDispose](), () => {
    checkGone(host)
    isClosed = true
  })
  await pass(host, [], 10_000)
  host.check(isClosed, 'a disposal ends')
  if (isClosed) await Promise.all(host.pending)
  host.check(clock.pendingTimers === 0 && registry.owners().length === 0, 'no timer or owner is left')
  host.check(host.store?.isClosed !== false, 'the store is closed')
}
