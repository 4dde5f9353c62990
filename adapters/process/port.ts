// Whether a port is open, and was opened for a job.
import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { JobError } from '../../actors/index.js'
import { hiddenProcesses, listenersOn, sandboxesListeningOn, type Listener } from './listeners.js'
import { askLsof } from './lsof.js'
import { ProcessTable } from './process-table.js'

/** What is known of the job. */
export interface Claimant {
  /** Undefined if the job cannot tell. */
  hasProcess(this: void, pid: number): boolean | undefined
  /** The sockets that were listening before the job could have opened one. Undefined if nobody looked. */
  earlierSockets: ReadonlySet<string> | undefined
}

/** The sockets that were on each port at the first look. */
export type FirstLooks = Pick<Map<number, string[]>, 'get'> & { set(port: number, sockets: string[]): void }

/** Finding a port's holder reads every process's descriptors, so a stranger is looked at less often. */
export const strangerPollMs = 250

/** Stands for whatever accepts connections, on a system that has neither /proc nor `lsof`. */
export const unknownListener: Listener = { socket: 'unknown' }

/** These open a port on behalf of a container, and are never part of the job that asked for it. */
const forwarders = /docker|rootless|conmon|podman|slirp|pasta|gvproxy|vpnkit|OrbStack|limactl/

/** Who listens on the port. It is empty unless a connection to 127.0.0.1 or ::1 is accepted. */
export async function acceptingOn(port: number): Promise<Listener[]> {
  const accepted = await Promise.all(['127.0.0.1', '::1'].map((host) => accepts(host, port)))
  if (!accepted.includes(true)) return []
  return listenersOn(port) ?? (await askLsof(port)) ?? [unknownListener]
}

/** A process of the job holds the socket, or it is newer than the job and a container's forwarder holds it. */
export function isOpenedFor({ hasProcess, earlierSockets }: Claimant, listener: Listener, port: number) {
  const { socket, pid, name = '' } = listener
  const isMember = pid !== undefined && hasProcess(pid)
  if (isMember) return true
  if (earlierSockets?.has(socket)) return false
  if (listener === unknownListener || isMember === undefined) return true
  if (pid !== undefined) return forwarders.test(name) && !isOfAnotherJob(pid)
  // Docker's proxy runs as root, and so does a server under `sudo`. Only their command lines can be read.
  return hiddenProcesses().some(
    (hidden) =>
      (forwarders.test(hidden.name) && hidden.args.includes(String(port))) ||
      (hidden.hasVisibleParent && hasProcess(hidden.pid)),
  )
}

/**
 * A job's `hasPort` hook. It is first asked as the job starts, so what listens then is taken to be older than the job,
 * and a job that nobody asks pays for no look.
 */
export function portHook(
  hasProcess: (pid: number) => boolean,
  { networkIsOff = false, firstLooks = new Map() }: { networkIsOff?: boolean; firstLooks?: FirstLooks },
): (port: number) => Promise<boolean> {
  return async (port) => {
    if (networkIsOff) {
      if (!sandboxesListeningOn(port).some(hasProcess)) return false
      throw new JobError('unsupported', `port ${port} is out of reach, as its sandbox has the network off`)
    }
    const listeners = await acceptingOn(port)
    let earlier = firstLooks.get(port)
    if (!earlier) firstLooks.set(port, (earlier = listeners.map(({ socket }) => socket)))
    const claimant = { hasProcess, earlierSockets: new Set(earlier) }
    if (listeners.some((listener) => isOpenedFor(claimant, listener, port))) return true
    if (listeners.length > 0) await sleep(strangerPollMs, undefined, { ref: false })
    return false
  }
}

/** This host may itself run in a job, whose tag all that it starts outside its own jobs inherits. */
function isOfAnotherJob(pid: number): boolean {
  const scan = new ProcessTable('/proc').now()
  const tagOf = (wanted: number) => scan?.find((entry) => entry.pid === wanted)?.tag
  return tagOf(pid) !== undefined && tagOf(pid) !== tagOf(process.pid)
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const end = (accepted: boolean): void => {
      socket.destroy()
      resolve(accepted)
    }
    // Polling a closed port in the ephemeral range can connect the socket to itself.
    const socket = connect({ host, port, timeout: 1000 }, () => end(socket.localPort !== port))
    socket.on('error', () => end(false)).on('timeout', () => end(false))
  })
}
