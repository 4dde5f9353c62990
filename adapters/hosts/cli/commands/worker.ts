import type { Command } from 'commander'
import { directory, positiveInteger } from '../arguments.js'
import { environmentFrom, passEnvOption } from '../pass-env.js'
import { checkRemoteFlags, serverFrom, type RemoteFlags } from '../remote.js'
import { addSandboxFlags, sandboxFrom, type SandboxFlags } from '../sandbox.js'

interface WorkerFlags extends RemoteFlags, SandboxFlags {
  redis: string
  concurrency: number
  cwd?: string
  passEnv?: string[]
}

export function addWorkerCommand(program: Command): void {
  addSandboxFlags(program.command('worker'))
    .description('run the commands that hosts send to a queue')
    .requiredOption('--redis <url>', 'the Valkey or Redis server')
    .option('--queue <name>', 'the queue to serve (default: default)')
    .option('-c, --concurrency <n>', 'the most commands at a time', positiveInteger, 10)
    .option('--cwd <dir>', 'where commands run (default: here)', directory)
    .addOption(passEnvOption())
    .hook('preAction', checkRemoteFlags)
    .action(work)
}

async function work(flags: WorkerFlags, command: Command): Promise<void> {
  const environment = await environmentFrom(flags.passEnv, (message) => command.error(message))
  const { startWorker } = await import('../../../producers/remote/index.js')
  const { concurrency, cwd } = flags
  const worker = await startWorker({
    concurrency,
    cwd,
    sandbox: sandboxFrom(flags),
    inspect: await (await import('../inspect.js')).observerFor(false, { project: cwd }),
    ...environment,
    ...serverFrom(flags),
  })
  const say = (news: string) => process.stderr.write(`xstate-jobs: ${news}\n`)
  let draining = false
  const leave = (): void => {
    say(draining ? 'stopping the running jobs' : 'draining; signal again to stop the running jobs')
    void (draining ? worker.stop() : worker.drain())
    draining = true
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, leave)
  say('the worker is ready')
}
