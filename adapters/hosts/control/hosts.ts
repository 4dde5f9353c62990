// The viewer's side: every host of this user that answers, and the state folders.
import { setTimeout as delay } from 'node:timers/promises'
import { isDiskFull } from '../../disk/old-logs.js'
import { stateFolders } from '../../disk/private-folders.js'
import { messageOf } from '../../text/wording.js'
import { forgetSocket, pidOf, sockets } from './directory.js'
import { ask, type Route } from './route.js'
import { routeTo } from './route-to.js'
import type { HostView } from './wire.js'

export interface Host extends HostView {
  route: Route
  /** Set for a state folder, which also has the records of the jobs that live hosts hold. */
  folder?: { path: string; has(id: string): boolean }
}

/** Why a host's jobs are missing. */
export interface Problem {
  /** The name that it would have as a host. */
  name: string
  cause: string
}

export const leftOut = ({ cause }: Problem): string => `${cause}, so its jobs are left out`

export interface Hosts {
  hosts: Host[]
  problems: Problem[]
  close(this: void): Promise<void>
}

/** A host that takes longer is stopped, or too busy to be of use. */
export const patienceMs = 1500
const redialMs = 50

export async function findHosts(): Promise<Hosts> {
  const problems: Problem[] = []
  const signal = AbortSignal.timeout(patienceMs)
  const live = await Promise.all(
    sockets().map((socket) =>
      reach(socket, signal).catch(() => void problems.push(silenceOf(pidOf(socket)))),
    ),
  )
  const visits = await visitFolders()
  return {
    hosts: [...live.flatMap((host) => host ?? []), ...visits.hosts],
    problems: [...problems, ...visits.problems],
    close: visits.close,
  }
}

/** The host behind a socket, or undefined if it has gone. It rejects if there is no telling. */
export async function reach(socket: string, signal: AbortSignal): Promise<Host | undefined> {
  const route = routeTo(socket)
  for (;;) {
    try {
      return { ...(await ask<HostView>(route, 'GET host', { signal })), route }
    } catch (error) {
      const { code = '' } = error as NodeJS.ErrnoException
      if (code === 'ECONNREFUSED') forgetSocket(socket)
      if (['ECONNREFUSED', 'ENOENT'].includes(code)) return undefined
      if (!['ECONNRESET', 'EPIPE'].includes(code)) throw error
    }
    // A host drops a connection as it dies, but also when it has too many. The next try tells which.
    await delay(redialMs, undefined, { signal })
  }
}

export function silenceOf(pid: number | undefined): Problem {
  return { name: String(pid), cause: `the host with pid ${pid} does not answer` }
}

/** The state folders, each with the jobs that no live host has at this moment. */
export async function visitFolders(): Promise<Hosts> {
  const problems: Problem[] = []
  const visits = await Promise.all(
    stateFolders().map(async (folder) => {
      try {
        return await (await import('./visit.js')).visit(folder)
      } catch (error) {
        const why = isDiskFull(error) ? 'its disk is full' : messageOf(error)
        problems.push({
          name: folder.name,
          cause: `the state folder ${folder.folder} cannot be read (${why})`,
        })
        return []
      }
    }),
  )
  const close = async () => {
    await Promise.all(visits.flat().map((each) => each.close()))
  }
  return { hosts: visits.flat(), problems, close }
}
