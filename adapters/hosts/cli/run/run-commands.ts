import { constants } from 'node:os'
import { createJobRegistry, succeeded, type JobSnapshot } from '../../../../actors/index.js'
import { anyExitCode, exitCodeOf } from '../../../producers/shell/exit-code.js'
import { shellJob } from '../../../producers/shell/index.js'
import { observerFor } from '../inspect.js'
import { remoteFrom, type RemoteFlags } from '../remote.js'
import { checkedSandbox, type SandboxFlags } from '../sandbox.js'
import { colouredLines, colourSettings } from './colours.js'
import { liveView } from './live-view.js'
import { jsonView, plainView, type View } from './views.js'
import { wholeLines } from './whole-lines.js'

export interface RunOptions extends RemoteFlags, SandboxFlags {
  concurrency: number
  timeoutMs?: number
  failFast?: boolean
  json?: boolean
  inspect?: boolean
}

const stopSignals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const
const longestStopMs = 60_000
const lastOutputMs = 200

const exitCodeFor = (job: JobSnapshot): number => (succeeded(job) ? 0 : (exitCodeOf(job) ?? 1))

/** Runs the commands in order, a few at a time, and resolves with the exit code once no job is left. */
export async function runCommands(commands: string[], options: RunOptions): Promise<number> {
  const sandbox = await checkedSandbox(options)
  const jobs = createJobRegistry({
    maxConcurrentJobsPerOwner: options.concurrency,
    // Never fewer than can be waiting to be printed. Only the page has a use for the output of more.
    maxFinishedJobsPerOwner: Math.max(options.inspect ? 1000 : 0, options.concurrency),
    inspect: await observerFor(options.inspect),
  })
  jobs.attachController('cli')
  const remote = await remoteFrom(options)
  const shell = remote?.shellJob ?? shellJob
  const owner = jobs.createOwner('run')
  const liveJobs = () => jobs.list(owner).filter(({ finishedAt }) => finishedAt === undefined)
  const exitCodes: number[] = []
  let next = 0
  let stopped: { exitCode: number; error?: Error } | undefined
  let leave: (() => void) | undefined

  const isLive = !options.json && process.stdout.isTTY && process.env['TERM'] !== 'dumb'
  const hasColours = isLive && !process.env['NO_COLOR']
  const view: View = isLive
    ? liveView(write, jobs, owner, () => (stopped ? 0 : commands.length - next))
    : (options.json ? jsonView : plainView)(write)

  jobs.onJobDone((job) => {
    if (options.failFast && !succeeded(job)) stop(`${job.id} did not succeed`, { exitCode: exitCodeFor(job) })
  })
  for (const signal of stopSignals) process.on(signal, onSignal)
  try {
    await Promise.all(Array.from({ length: Math.min(options.concurrency, commands.length) }, takeTurns))
    for (; next < commands.length; next++) await view.skipped(next, commands[next]!)
    await view.summary()
    if (options.inspect && process.stdout.isTTY && !stopped) await stayOpen()
  } finally {
    await jobs.dispose()
    await remote?.close()
    await view.close?.()
    for (const signal of stopSignals) process.off(signal, onSignal)
  }
  if (stopped?.error) throw stopped.error
  return stopped?.exitCode ?? exitCodes.find(Boolean) ?? 0

  // The registry never queues, so a command waits here until the one before it has been printed in full.
  async function takeTurns(): Promise<void> {
    while (!stopped && next < commands.length) {
      const index = next++
      exitCodes[index] = await runOne(index)
    }
  }

  async function runOne(index: number): Promise<number> {
    const command = commands[index]!
    const id = jobs.start(
      shell({
        command,
        owner,
        sandbox,
        env: hasColours ? colourSettings() : undefined,
        timeoutMs: options.timeoutMs,
      }),
    )
    await view.started(id, index, command)
    for await (const lines of wholeLines(jobs, id, owner, hasColours ? colouredLines() : undefined))
      await view.output(id, lines)
    const job = jobs.get(id, owner)
    await view.ended(job, anyExitCode(job.data))
    jobs.acknowledge(id, owner)
    return exitCodeFor(job)
  }

  async function stayOpen(): Promise<void> {
    process.stderr.write('xstate-jobs: the jobs have ended; the inspector stays open until Ctrl-C\n')
    // Neither the inspector nor a signal handler keeps Node running.
    const keepAlive = setInterval(() => {}, 60_000)
    await new Promise<void>((resolve) => (leave = resolve))
    clearInterval(keepAlive)
  }

  function onSignal(signal: (typeof stopSignals)[number]): void {
    if (leave) return leave()
    const exitCode = 128 + constants.signals[signal]
    // Asking twice gives up on output that nobody is reading, but never on the jobs.
    if (stopped) void exitOnceJobsEnd(stopped.exitCode)
    // A command that is stopped for `received SIGINT` gets that signal.
    else stop(`received ${signal}`, { exitCode })
  }

  async function exitOnceJobsEnd(exitCode: number): Promise<void> {
    await Promise.all(liveJobs().map(({ id }) => jobs.wait(id, longestStopMs, owner)))
    setTimeout(() => process.exit(exitCode), lastOutputMs).unref()
  }

  function stop(reason: string, ending: NonNullable<typeof stopped>): void {
    if (stopped) return
    stopped = ending
    // Killing a job that has ended would mark it reported, and its record could then go before it is printed.
    for (const { id } of liveJobs()) jobs.kill(id, owner, reason)
  }

  /** Resolves once the text has left the process, so a slow reader slows the printing and fills no buffer. */
  async function write(text: string): Promise<void> {
    const cause = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
      process.stdout.write(text, resolve),
    )
    if (cause?.code === 'EPIPE') stop('output closed', { exitCode: 128 + constants.signals.SIGPIPE })
    else if (cause) {
      stop('output failed', { exitCode: 1, error: new Error(`cannot write the output: ${cause.message}`) })
    }
  }
}
