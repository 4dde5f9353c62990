import { connect } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import {
  listenersOn,
  listeningSockets,
  sandboxesListeningOn,
  type Listener,
} from '../../process/listeners.js'
import { oneLine } from '../../text/wording.js'
import type { ToolContext } from './context.js'
import type { Source } from './shown.js'

const portPollMs = 50
/** Finding a port's holder reads every process's descriptors, so a stranger is looked at less often. */
const strangerPollMs = 250

/** These open a port on behalf of a container, and are never part of the job that asked for it. */
const forwarders = /docker|rootless|conmon|podman|slirp|pasta|gvproxy/

export interface PortWatch {
  readonly number: number
  /** Resolves once the port accepts connections for one of the jobs. */
  readonly opened: Promise<'listening'>
  /** Resolves after the first look, which even the shortest wait must have had. */
  readonly looked: Promise<unknown>
  /** What has yet to happen, as the end of "before …". */
  unmet(): string
  /** Who holds the port, unless that is one of the jobs. */
  note(): string | undefined
}

export function watchPort(
  context: ToolContext,
  sources: Source[],
  port: number,
  signal: AbortSignal,
): PortWatch {
  const { jobs, owner, memory } = context
  const ids = sources.map(({ id }) => id)
  const jobOf = ({ pid }: Pick<Listener, 'pid'>) =>
    pid && jobs.list(owner).find(({ id }) => jobs.hasProcess(id, pid, owner))?.id
  const describe = (listener: Listener): string => {
    if (listener.pid === undefined) return "another user's process"
    const job = jobOf(listener)
    return `${oneLine(listener.name ?? '', 40)} (pid ${listener.pid})${job ? ` of job ${job}` : ''}`
  }
  const atFirstLook = listeningSockets()
  let stranger: Listener | undefined
  let note: string | undefined

  /** A socket that no job holds still counts if it is newer than the job, which may have asked Docker for it. */
  const counts = (listener: Listener): boolean => {
    const job = jobOf(listener)
    if (job) return ids.includes(job)
    return ids.some((id) => {
      const { earlierSockets } = memory.of(id)
      if (earlierSockets) return !earlierSockets.has(listener.socket)
      const cannotTell = listener.pid === undefined || jobs.hasProcess(id, listener.pid, owner) === undefined
      return cannotTell || forwarders.test(listener.name ?? '') || !atFirstLook?.has(listener.socket)
    })
  }

  const look = async (): Promise<boolean> => {
    const accepted = await Promise.all(['127.0.0.1', '::1'].map((host) => accepts(host, port)))
    stranger = note = undefined
    if (
      context.networkIsOff &&
      sandboxesListeningOn(port).some((pid) => ids.includes(jobOf({ pid }) || ''))
    ) {
      note = '(the sandbox has the network off, so only that same command can connect to it)'
      return true
    }
    if (!accepted.includes(true)) return false
    const listeners = listenersOn(port)
    const ours = listeners?.find(counts)
    stranger = ours ? undefined : listeners?.[0]
    if (stranger)
      note = `(port ${port} is held by ${describe(stranger)}, which is not part of ${ids.join(', ')})`
    else if (!ours) note = '(this system does not show which process opened it)'
    else if (!jobOf(ours)) note = `(it was opened by ${describe(ours)}, outside the job)`
    // A job that has died is the answer, whoever holds the port now.
    return !stranger && ids.every((id) => jobs.get(id, owner).finishedAt === undefined)
  }

  const looked = look()
  const poll = async (): Promise<'listening'> => {
    for (let isOpen = await looked; !isOpen; isOpen = await look()) {
      await sleep(stranger ? strangerPollMs : portPollMs, undefined, { signal })
    }
    return 'listening'
  }
  return {
    number: port,
    opened: poll(),
    looked,
    unmet: () => `port ${port} ${stranger ? 'was opened for it' : 'accepted a connection'}`,
    note: () => note,
  }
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
