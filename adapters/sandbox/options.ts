import * as z from 'zod/mini'
import { choice, flag, listOf, processText } from '../options/fields.js'
import { optional } from '../options/schema.js'

export const modes = ['read-only', 'workspace-write'] as const

export type SandboxMode = (typeof modes)[number]

/**
 * What a confined command may reach. A relative path starts from the host's working directory, or from the
 * worker's.
 */
export interface SandboxOptions {
  /** `workspace-write` lets commands write in the workspace and its repository, and `read-only` does not. */
  mode: SandboxMode
  /**
   * The project's folder. It cannot be your home, or `/tmp` itself. Default: the `cwd` that is given beside the
   * sandbox.
   */
  workspace?: string | undefined
  /** Further folders, files, sockets or devices that commands may write to, in either mode. Each must exist. */
  writable?: readonly string[] | undefined
  /** Files and folders that commands cannot change, though they lie in a writable folder. */
  readOnly?: readonly string[] | undefined
  /** Well-known credential files that commands may read after all, such as `~/.kube`. */
  readable?: readonly string[] | undefined
  /** Further files and folders that commands cannot read, such as `.env`. */
  hidden?: readonly string[] | undefined
  /** With `false`, commands reach only the loopback. On Linux, each has a loopback of its own. Default: `true`. */
  network?: boolean | undefined
}

/** A mode alone, or a mode with further options. */
export type Sandbox = SandboxMode | SandboxOptions

export type Placed = SandboxOptions & { workspace: string }

const path = processText.check(z.regex(/\S/, 'expected a path, but it is empty'))
const paths = listOf('a list of paths', path)
const shape = {
  mode: choice(modes),
  ...optional({
    workspace: path,
    writable: paths,
    readOnly: paths,
    readable: paths,
    hidden: paths,
    network: flag,
  }),
}

export const sandboxField = z.pipe(
  z.transform((value: unknown) => (typeof value === 'string' ? { mode: value } : value)),
  z.strictObject(shape, `expected ${modes.join(' or ')}, or an object with ${Object.keys(shape).join(', ')}`),
)

/** Fixes the workspace, so that a command's own `cwd` has no say in it. */
export function sandboxAt(cwd: string | undefined, sandbox: Sandbox): Placed {
  const options = typeof sandbox === 'string' ? { mode: sandbox } : sandbox
  return { ...options, workspace: options.workspace ?? (cwd || '.') }
}
