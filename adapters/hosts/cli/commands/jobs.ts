import type { Command } from 'commander'
import { count } from '../arguments.js'
import type { Target } from '../jobs/find.js'

const aboutRef = 'as ps shows it, or an id such as bash-1 that only one job has'

/** The commands with which a person reaches the jobs of all their hosts. */
export function addJobCommands(program: Command): void {
  program
    .command('ps')
    .description('list the live jobs of all your hosts')
    .option('-a, --all', 'add the jobs that have ended')
    .option('--json', 'print one JSON object per line')
    .action(async (flags: { all?: boolean; json?: boolean }) => (await import('../jobs/ps.js')).ps(flags))

  const onJob = <Flags>(
    name: string,
    description: string,
    act: (target: Target, flags: Flags) => Promise<number>,
  ) =>
    program
      .command(name)
      .description(description)
      .argument('<ref>', aboutRef)
      .action(async (ref: string, flags: Flags) => {
        const { withJob } = await import('../jobs/find.js')
        process.exitCode = await withJob(ref, (target) => act(target, flags))
      })

  onJob<{ follow?: boolean; tail?: number }>('logs', "print a job's output", async (target, flags) =>
    (await import('../jobs/logs.js')).logs(target, flags),
  )
    .option('-f, --follow', 'go on until the job has ended')
    .option('-n, --tail <lines>', 'begin with the last lines', count)
  program
    .command('kill')
    .description('stop jobs, and return when they have gone')
    .argument('<ref...>', aboutRef)
    .action(async (refs: string[]) => {
      process.exitCode = await (await import('../jobs/ending.js')).killAll(refs)
    })
  onJob('wait', 'wait for a job, and exit with its code', async (target) =>
    (await import('../jobs/ending.js')).wait(target),
  )
  onJob('attach', "join a job's terminal or stdin; Ctrl-] detaches", async (target) =>
    (await import('../jobs/attach.js')).attach(target),
  )
}
