import { Option, type Command } from 'commander'
import type { Placed, SandboxMode } from '../../sandbox/options.js'

export interface SandboxFlags {
  sandbox?: SandboxMode
  writable?: string[]
  hide?: string[]
  network: boolean
}

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value]

export function addSandboxFlags(command: Command): Command {
  const modes = ['read-only', 'workspace-write'] satisfies SandboxMode[]
  return command
    .addOption(new Option('--sandbox <mode>', 'confine what commands write and reach').choices(modes))
    .option('--writable <dir>', 'a further folder that the sandbox may write in; repeatable', repeated)
    .option('--hide <path>', 'a file or folder that the sandbox cannot read; repeatable', repeated)
    .option('--no-network', "turn the sandbox's network off")
    .hook('preAction', () => {
      const { sandbox, writable = [], hide = [], network } = command.opts<SandboxFlags>()
      const paths = [...writable, ...hide]
      if (!sandbox && (paths.length > 0 || !network))
        command.error('--writable, --hide and --no-network need --sandbox')
      if (paths.some((path) => path.trim() === ''))
        command.error('--writable and --hide need a path, but one is empty')
    })
}

export function sandboxFrom(flags: SandboxFlags & { cwd?: string }): Placed | undefined {
  const { sandbox: mode, cwd: workspace = '.', writable, hide: hidden, network } = flags
  return mode && { mode, workspace, writable, hidden, network }
}

/** For a host, which refuses to start if it cannot enforce its sandbox. With `--redis` that is the workers' part. */
export async function checkedSandbox(flags: SandboxFlags & { cwd?: string; redis?: string }) {
  const sandbox = sandboxFrom(flags)
  if (sandbox && flags.redis === undefined) (await import('../../sandbox/enclosure.js')).enforceable(sandbox)
  return sandbox
}
