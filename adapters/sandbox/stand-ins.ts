// Only what exists can be mounted read-only, so a missing path gets a stand-in. Removing one would lift the mount in
// every sandbox, also another host's. So each command keeps a folder of its own in it, and the last to leave removes it.
import { existsSync, lstatSync, mkdirSync, mkdtempSync, rmdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { attempt } from '../flow/attempt.js'
import type { ProcessHost } from '../process/process-host.js'
import { markerOf, ownCommondir, type Guard } from './guard.js'

/** The sticky bit tells a stand-in from a folder of the user's. */
const sticky = 0o1000

/** Makes sure that the path exists until the result is called. */
export function keepInPlace(host: ProcessHost, { path, standIn }: Guard): () => void {
  if (standIn === 'folder') return share(host, path)
  if (standIn === 'file') {
    // It stays: git reads an empty file as no file, and may since have written to it.
    unlessPresent(() => writeFileSync(path, '', { flag: 'wx' }))
    return () => {}
  }
  const marker = markerOf(path)
  const leave = share(host, marker)
  unlessPresent(() => writeFileSync(path, ownCommondir, { flag: 'wx' }))
  return () => {
    leave()
    if (!existsSync(marker)) attempt(() => rmSync(path))
  }
}

function share(host: ProcessHost, folder: string, tries = 5): () => void {
  const isUsers = () => (lstatSync(folder).mode & sticky) === 0
  if (attempt(isUsers)) return () => {}
  const prefix = host.prefixInShared(folder)
  try {
    unlessPresent(() => mkdirSync(folder, { mode: sticky | 0o755 }))
    const own = mkdtempSync(prefix)
    // Or `git clean` and `git stash -u` would try to remove it.
    writeFileSync(join(own, '.gitignore'), '*\n')
    return () =>
      attempt(() => {
        rmSync(own, { recursive: true })
        rmdirSync(folder)
      })
  } catch (error) {
    // Another host has just been the last to leave.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT' && tries > 1) return share(host, folder, tries - 1)
    throw error
  }
}

function unlessPresent(make: () => void): void {
  try {
    make()
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
  }
}
