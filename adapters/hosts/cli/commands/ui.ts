import type { Command } from 'commander'
import { port } from '../arguments.js'

export function addUiCommand(program: Command): void {
  program
    .command('ui')
    .description('open the inspector on all your hosts, until Ctrl-C')
    .option('--port <n>', 'on 127.0.0.1 (default: any free one)', port)
    .option('--no-open', 'only print the address')
    .action(serve)
}

async function serve(flags: { port?: number; open: boolean }): Promise<void> {
  const { inspectAllHosts } = await import('../../inspector/all-hosts.js')
  const { url, ticket, close } = await inspectAllHosts(flags.port ?? 0)
  // Neither the server nor a signal handler keeps Node running.
  const keepAlive = setInterval(() => {}, 60_000)
  const stopped = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, resolve)
  })
  process.stdout.write(`${url}\n`)
  if (process.stdout.isTTY) {
    process.stderr.write('xstate-jobs: the inspector stays open until Ctrl-C\n')
    const { default: open } = await import('open')
    const complain = () =>
      process.stderr.write('xstate-jobs: no browser could be started; open the address\n')
    if (flags.open) await open(ticket()).catch(complain)
  }
  await stopped
  clearInterval(keepAlive)
  await close()
}
