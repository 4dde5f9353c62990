import { setTimeout as sleep } from 'node:timers/promises'
import { sandboxesListeningOn, type Listener } from '../../process/listeners.js'
import { acceptingOn, isOpenedFor, strangerPollMs, unknownListener } from '../../process/port.js'
import { oneLine } from '../../text/wording.js'
import { liveJobIds, type ToolContext } from './context.js'

const portPollMs = 50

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

/** With no jobs named, any that is live at the time may open the port. */
export function watchPort(
  context: ToolContext,
  named: string[] | undefined,
  port: number,
  signal: AbortSignal,
): PortWatch {
  const { jobs, owner, memory } = context
  let ids: string[] = []
  const jobOf = ({ pid }: Pick<Listener, 'pid'>) =>
    pid && jobs.list(owner).find(({ id }) => jobs.hasProcess(id, pid, owner))?.id
  const describe = (listener: Listener): string => {
    if (listener.pid === undefined) return "another user's process"
    const job = jobOf(listener)
    return `${oneLine(listener.name ?? '', 40)} (pid ${listener.pid})${job ? ` of job ${job}` : ''}`
  }
  let stranger: Listener | undefined
  let note: string | undefined

  const counts = (listener: Listener): boolean => {
    const job = jobOf(listener)
    if (job) return ids.includes(job)
    return ids.some((id) => {
      // A job that cannot tell its processes, such as a subagent, would claim every listener.
      if (!named && jobs.pidOf(id, owner) === undefined) return false
      const hasProcess = (pid: number) => jobs.hasProcess(id, pid, owner)
      return isOpenedFor({ hasProcess, earlierSockets: memory.of(id).earlierSockets }, listener, port)
    })
  }

  const look = async (): Promise<boolean> => {
    const listeners = await acceptingOn(port)
    ids = named ?? liveJobIds(context)
    stranger = note = undefined
    if (
      context.networkIsOff &&
      sandboxesListeningOn(port).some((pid) => ids.includes(jobOf({ pid }) || ''))
    ) {
      note = '(the sandbox has the network off, so only that same command can connect to it)'
      return true
    }
    if (listeners.length === 0) return false
    const ours = listeners.find(counts)
    stranger = ours ? undefined : listeners[0]
    if (stranger)
      note = `(port ${port} is held by ${describe(stranger)}, which is not part of ${named?.join(', ') ?? 'your jobs'})`
    else if (ours === unknownListener) note = '(this system does not show which process opened it)'
    else if (ours && !jobOf(ours)) note = `(it was opened by ${describe(ours)}, outside the job)`
    else if (ours && !named) note = `(it was opened by ${describe(ours)})`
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
