import * as z from 'zod/mini'
import { choice, flag, listOf, processText } from '../options/fields.js'
import { optional } from '../options/schema.js'

export const modes = ['read-only', 'workspace-write'] as const

export type SandboxMode = (typeof modes)[number]

/** A relative path starts from the host's working directory, or from the worker's. */
export interface SandboxOptions {
  mode: SandboxMode
  /** Default: the `cwd` that is given beside the sandbox. */
  workspace?: string | undefined
  /** Further folders that commands may write in, in either mode. */
  writable?: readonly string[] | undefined
  /** Files and folders that commands cannot change, though they lie in a writable folder. */
  readOnly?: readonly string[] | undefined
  /** Well-known credential files that commands may read after all. */
  readable?: readonly string[] | undefined
  /** Further files and folders that commands cannot read. */
  hidden?: readonly string[] | undefined
  /** Default: true. */
  network?: boolean | undefined
}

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
