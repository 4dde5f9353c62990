import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'

/** The path that a shell would run for this name. Looking first tells "not installed" from an exit code of 127. */
export function findExecutable(name: string, path: string | undefined, cwd = '.'): string | undefined {
  const folders = name.includes('/') ? [''] : (path ?? '').split(delimiter).filter(Boolean)
  return folders.map((folder) => resolve(cwd, folder, name)).find(isExecutable)
}

function isExecutable(file: string): boolean {
  try {
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false
    accessSync(file, constants.X_OK)
    return true
  } catch {
    return false
  }
}
