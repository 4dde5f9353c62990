// Where the hosts of one user find each other: a socket for each.
import { createHash, randomBytes } from 'node:crypto'
import { chmodSync, existsSync, readdirSync, rmSync, statSync } from 'node:fs'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { makeFolder } from '../../disk/make-folder.js'
import { userFolder } from '../../disk/private-folders.js'
import { attempt } from '../../flow/attempt.js'

/** On macOS. Node would cut a longer path short, and listen somewhere else. */
const longestSocketPath = 103

/** A home may be shared with other machines, whose sockets look dead from here. */
const machine = () => createHash('sha256').update(hostname()).digest('hex').slice(0, 4)

/** It throws if anyone else could put a socket there, which would be sent what a person types. */
function ownFolder(): string {
  const folder = userFolder()
  const { uid, mode } = statSync(folder)
  if (uid !== process.geteuid?.()) throw new Error(`${folder} belongs to another user`)
  if (mode & 0o022) throw new Error(`others can write in ${folder}; close it with chmod 700`)
  return folder
}

export function sockets(): string[] {
  if (!existsSync(userFolder())) return []
  const folder = ownFolder()
  return readdirSync(folder).flatMap((name) => (name.endsWith('.sock') ? join(folder, name) : []))
}

export function newSocketPath(): string {
  makeFolder(userFolder())
  if (statSync(userFolder()).uid === process.geteuid?.()) chmodSync(userFolder(), 0o700)
  const path = join(ownFolder(), `${process.pid}-${machine()}${randomBytes(2).toString('hex')}.sock`)
  if (Buffer.byteLength(path) > longestSocketPath) throw new Error(`${path} is too long for a socket`)
  return path
}

export const pidOf = (socket: string): number => Number(/(\d+)-\w+\.sock$/.exec(socket)?.[1])

/** For a socket that has refused a connection. In a read-only home it stays. */
export function forgetSocket(socket: string): void {
  if (socket.slice(-13, -9) === machine()) attempt(() => rmSync(socket))
}
