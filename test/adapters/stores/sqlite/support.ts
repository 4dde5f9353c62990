import { cpSync, statSync } from 'node:fs'
import { join } from 'node:path'
import Database from 'libsql'
import { onTestFinished } from 'vitest'
import { stateFolder } from '../../../actors/registry/store-support.js'
import { filesUnder } from '../../producers/shell/persistent-support.js'

export const outputBytesIn = (folder) =>
  filesUnder(folder).reduce((sum, file) => sum + (file.endsWith('.log') ? statSync(file).size : 0), 0)

export function firstReleaseFolder(folder = stateFolder()) {
  cpSync(new URL('format-1', import.meta.url), folder, { recursive: true })
  return folder
}

/** Makes a folder of format 1, and takes the lock as a host of that format does. */
export const holdAsFirstRelease = (folder) =>
  hold(join(firstReleaseFolder(folder), 'lock'), 'PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE')

/** Does to the database what a host does that is frozen in the middle of a write. */
export const holdMidWrite = (folder) => hold(join(folder, 'jobs.db'), 'BEGIN IMMEDIATE')

function hold(file, sql) {
  const database = new Database(file)
  database.exec(sql)
  const release = () => {
    if (database.open) database.close()
  }
  onTestFinished(release)
  return release
}
