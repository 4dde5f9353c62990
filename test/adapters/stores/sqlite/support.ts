import { spawnSync } from 'node:child_process'
import { cpSync, statSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'libsql'
import { onTestFinished } from 'vitest'
import { stateFolder } from '../../../actors/registry/store-support.js'
import { filesUnder } from '../../producers/shell/persistent-support.js'

export const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', '/tmp']).status === 0

export const outputBytesIn = (folder) =>
  filesUnder(folder).reduce((sum, file) => sum + (file.endsWith('.log') ? statSync(file).size : 0), 0)

export function firstReleaseFolder(folder = stateFolder()) {
  cpSync(new URL('format-1', import.meta.url), folder, { recursive: true })
  return folder
}

/** Does to the database what a host does that is frozen in the middle of a write. */
export function holdMidWrite(folder) {
  const database = new Database(join(folder, 'jobs.db'))
  database.exec('BEGIN IMMEDIATE')
  const release = () => {
    if (database.open) database.close()
  }
  onTestFinished(release)
  return release
}
