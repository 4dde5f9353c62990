import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { attempt } from '../flow/attempt.js'

/** What this process keeps from every sandboxed command, such as its state folders. Each is an absolute path. */
export const privateFolders = new Set<string>()

/** For what the hosts of one user share. It depends only on HOME, which MCP clients pass on. */
export const userFolder = (): string => join(homedir(), '.xstate-jobs')

export interface StateFolder {
  name: string
  folder: string
  project: string
}

/** It begins with a letter, so it is no host's pid. */
export function nameOfFolder(folder: string): string {
  return `s${createHash('sha256').update(folder).digest('hex').slice(0, 5)}`
}

/** Tells this user's viewers where to look, and their sandboxes what to hide. */
export function noteStateFolder(folder: string, project: string): void {
  const file = join(userFolder(), `${nameOfFolder(folder)}.json`)
  const note = JSON.stringify({ folder, project })
  if (attempt(() => readFileSync(file, 'utf8')) === note) return
  // By way of a draft, so that neither a viewer nor a full disk finds or leaves the note empty.
  const draft = `${file}.${process.pid}`
  try {
    writeFileSync(draft, note)
    renameSync(draft, file)
  } finally {
    rmSync(draft, { force: true })
  }
}

/** A folder that is not there may be on a disk that is not mounted, so its note stays. */
export function stateFolders(): StateFolder[] {
  const notes = attempt(() => readdirSync(userFolder()))?.filter((name) => name.endsWith('.json')) ?? []
  return notes.flatMap((name) => {
    const note = attempt(() => JSON.parse(readFileSync(join(userFolder(), name), 'utf8')) as StateFolder)
    return note && existsSync(note.folder) ? { ...note, name: nameOfFolder(note.folder) } : []
  })
}
