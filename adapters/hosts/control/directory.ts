// Where the hosts of one user find each other: a socket for each, and a note for each state folder.
import { createHash, randomBytes } from 'node:crypto'
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { userFolder } from '../../disk/private-folders.js'
import { attempt } from '../../flow/attempt.js'

export interface StateFolder {
  name: string
  folder: string
  project: string
}

/** On macOS. Node would cut a longer path short, and listen somewhere else. */
const longestSocketPath = 103

const digest = (text: string, length: number) =>
  createHash('sha256').update(text).digest('hex').slice(0, length)

/** A home may be shared with other machines, whose sockets look dead from here. */
const machine = () => digest(hostname(), 4)

/** It throws unless the folder is this user's, and makes sure that it is closed to all others. */
function ownFolder(): string {
  const folder = userFolder()
  const { uid, mode } = statSync(folder)
  if (uid !== process.geteuid?.()) throw new Error(`${folder} belongs to another user`)
  if (mode & 0o077) chmodSync(folder, 0o700)
  return folder
}

function entries(extension: string): string[] {
  if (!existsSync(userFolder())) return []
  const folder = ownFolder()
  return readdirSync(folder).flatMap((name) => (name.endsWith(extension) ? join(folder, name) : []))
}

export function newSocketPath(): string {
  mkdirSync(userFolder(), { recursive: true, mode: 0o700 })
  const path = join(ownFolder(), `${process.pid}-${machine()}${randomBytes(2).toString('hex')}.sock`)
  if (Buffer.byteLength(path) > longestSocketPath) throw new Error(`${path} is too long for a socket`)
  return path
}

export const sockets = (): string[] => entries('.sock')

export const pidOf = (socket: string): number => Number(/(\d+)-\w+\.sock$/.exec(socket)?.[1])

/** For a socket that has refused a connection. */
export function forgetSocket(socket: string): void {
  if (socket.slice(-13, -9) === machine()) rmSync(socket, { force: true })
}

/** It begins with a letter, so it is no host's pid. */
export const nameOfFolder = (folder: string): string => `s${digest(folder, 5)}`

export function noteStateFolder(folder: string, project: string): void {
  writeFileSync(join(ownFolder(), `${nameOfFolder(folder)}.json`), JSON.stringify({ folder, project }))
}

/** A folder that is not there may be on a disk that is not mounted, so its note stays. */
export function stateFolders(): StateFolder[] {
  return entries('.json').flatMap((path) => {
    const note = attempt(() => JSON.parse(readFileSync(path, 'utf8')) as Omit<StateFolder, 'name'>)
    return note && existsSync(note.folder) ? { ...note, name: nameOfFolder(note.folder) } : []
  })
}
