import { Option, type Command } from 'commander'
import type { Placed, SandboxMode } from '../../sandbox/options.js'
import { repeated } from './arguments.js'

export interface SandboxFlags {
  sandbox?: SandboxMode
  writable?: string[]
  readOnly?: string[]
  readable?: string[]
  hide?: string[]
  network: boolean
}

export function addSandboxFlags(command: Command): Command {
  const modes = ['read-only', 'workspace-write'] satisfies SandboxMode[]
  return command
    .addOption(new Option('--sandbox <mode>', 'confine what commands write and reach').choices(modes))
    .option('--writable <dir>', 'a further folder that the sandbox may write in; repeatable', repeated)
    .option('--read-only <path>', 'a file or folder that the sandbox cannot change; repeatable', repeated)
    .option('--readable <path>', 'a credential file that the sandbox may read; repeatable', repeated)
    .option('--hide <path>', 'a file or folder that the sandbox cannot read; repeatable', repeated)
    .option('--no-network', "turn the sandbox's network off")
    .hook('preAction', () => {
      const {
        sandbox,
        writable = [],
        readOnly = [],
        readable = [],
        hide = [],
        network,
      } = command.opts<SandboxFlags>()
      const paths = [...writable, ...readOnly, ...readable, ...hide]
      if (!sandbox && (paths.length > 0 || !network))
        command.error('--writable, --read-only, --readable, --hide and --no-network need --sandbox')
      if (paths.some((path) => path.trim() === ''))
        command.error('--writable, --read-only, --readable and --hide need a path, but one is empty')
    })
}

export function sandboxFrom(flags: SandboxFlags & { cwd?: string }): Placed | undefined {
  const { sandbox: mode, cwd: workspace = '.', writable, readOnly, readable, hide: hidden, network } = flags
  return mode && { mode, workspace, writable, readOnly, readable, hidden, network }
}

/** For a host, which refuses to start if it cannot enforce its sandbox. With `--redis` that is the workers' part. */
export async function checkedSandbox(flags: SandboxFlags & { cwd?: string; redis?: string }) {
  const sandbox = sandboxFrom(flags)
  if (sandbox && flags.redis === undefined) (await import('../../sandbox/enclosure.js')).enforceable(sandbox)
  return sandbox
}
