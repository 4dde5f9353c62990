import type { ChildProcess } from 'node:child_process'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import { execa, type Options, type ResultPromise } from 'execa'
import { checkFreeDescriptors } from './helper-programs.js'

export interface LaunchOptions {
  stdio: readonly ('pipe' | 'ignore' | number | Uint8Array)[]
  cwd: string | undefined
  /** The whole environment. */
  env: NodeJS.ProcessEnv
}

/** Starts a program in a session of its own. If that fails, it throws or the result has no pid. */
export function launch(file: string, args: readonly string[], options: LaunchOptions): ResultPromise {
  checkFreeDescriptors()
  // Another thread may still take the last descriptors. execa then throws before it listens to the child, whose
  // `error` event would end the host.
  let child: ChildProcess | undefined
  const listen = (message: unknown) =>
    (child = (message as { process: ChildProcess }).process.on('error', () => {}))
  subscribe('child_process', listen)
  try {
    // execa's types allow only small descriptor numbers, though it takes any.
    const settings = { ...options, extendEnv: false, detached: true, buffer: false, reject: false }
    return execa(file, args, settings as unknown as Options)
  } catch (error) {
    throw child ? new Error('too many open files (EMFILE)', { cause: error }) : error
  } finally {
    unsubscribe('child_process', listen)
  }
}
