import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

/** Found from the package's root, because a process needs the built file even when its caller runs from source. */
export function builtFile(path: string): string {
  return join(dirname(createRequire(import.meta.url).resolve('xstate-jobs/package.json')), 'dist', path)
}
