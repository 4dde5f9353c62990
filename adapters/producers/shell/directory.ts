import { accessSync, constants, statSync } from 'node:fs'
import { JobError } from '../../../actors/index.js'

/** A failed spawn would blame bash for a missing directory. */
export function checkDirectory(cwd: string): void {
  try {
    if (!statSync(cwd).isDirectory()) throw new Error('it is not a directory')
    accessSync(cwd, constants.X_OK)
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    const why = code === 'ENOENT' ? 'it does not exist' : message
    throw new JobError('invalid-job', `invalid working directory ${cwd}: ${why}`)
  }
}
