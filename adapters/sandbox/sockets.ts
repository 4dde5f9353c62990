// A read-only mount does not stop a connection to a Unix socket, and whatever listens there may act for the command.
import { createHash } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { attempt } from '../flow/attempt.js'
import { descriptorsOf } from '../process/listeners.js'
import { ancestorsOf, existing } from './paths.js'
import type { Policy } from './policy.js'

/** A folder that exists only within the sandboxes that allow the same, by which their processes are known. */
export function markerOf({ workspace, project, writable, network }: Policy): string {
  const hash = createHash('sha256').update(JSON.stringify([workspace, project, writable, network]))
  return `/dev/.sandbox-${hash.digest('hex').slice(0, 12)}`
}

/** The sockets that a process outside the sandbox serves. */
export function foreignSockets(policy: Policy): string[] {
  const table = attempt(() => readFileSync('/proc/self/net/unix', 'utf8')) ?? ''
  const bound = [...table.matchAll(/^(?:\S+ ){5}01 +(\d+) (\/.*)/gm)]
  const own = new Set(bound.length > 0 ? heldWithin(markerOf(policy)) : [])
  const paths = bound.flatMap(([, inode, path]) => (own.has(`socket:[${inode}]`) ? [] : path!))
  return existing([...paths, process.env.SSH_AUTH_SOCK ?? []].flat()).filter((path) =>
    attempt(() => statSync(path).isSocket() && ancestorsOf(path).every(canEnter)),
  )
}

function heldWithin(marker: string): string[] {
  return readdirSync('/proc')
    .filter((pid) => /^\d/.test(pid) && existsSync(`/proc/${pid}/root${marker}`))
    .flatMap((pid) => descriptorsOf(`/proc/${pid}/fd`))
}

/** Root sees into other users' private folders, but neither bubblewrap nor its command does. */
function canEnter(folder: string): boolean {
  const { uid, gid, mode } = statSync(folder)
  return process.getuid!() !== 0 || uid === 0 || (mode & (gid === 0 ? 0o010 : 0o001)) !== 0
}
