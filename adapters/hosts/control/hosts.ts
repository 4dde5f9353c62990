// The viewer's side: every host of this user that answers, and the state folders.
import { stateFolders } from '../../disk/private-folders.js'
import { messageOf } from '../../text/wording.js'
import { forgetSocket, pidOf, sockets } from './directory.js'
import { routeTo } from './http.js'
import { ask, type Route } from './route.js'
import type { HostView } from './wire.js'

export interface Host extends HostView {
  route: Route
}

export interface Hosts {
  hosts: Host[]
  /** Why the jobs of some are missing. */
  problems: string[]
  close(this: void): Promise<void>
}

/** A host that takes longer is stopped, or too busy to be of use. */
export const patienceMs = 1500

export async function findHosts(): Promise<Hosts> {
  const problems: string[] = []
  const signal = AbortSignal.timeout(patienceMs)
  const live = await Promise.all(
    sockets().map((socket) => reach(socket, signal).catch(() => void problems.push(silenceOf(socket)))),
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
  try {
    return { ...(await ask<HostView>(route, 'GET host', { signal })), route }
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException
    if (code === 'ECONNREFUSED') forgetSocket(socket)
    else if (!['ENOENT', 'ECONNRESET', 'EPIPE'].includes(code)) throw error
    return undefined
  }
}

export function silenceOf(socket: string): string {
  return `the host with pid ${pidOf(socket)} does not answer, so its jobs are left out`
}

/** The state folders, each with the jobs that no live host has at this moment. */
export async function visitFolders(): Promise<Hosts> {
  const problems: string[] = []
  const visits = await Promise.all(
    stateFolders().map(async (folder) => {
      try {
        return await (await import('./visit.js')).visit(folder)
      } catch (error) {
        problems.push(`the jobs in ${folder.folder} are left out: ${messageOf(error)}`)
        return []
      }
    }),
  )
  const close = async () => {
    await Promise.all(visits.flat().map((each) => each.close()))
  }
  return { hosts: visits.flat(), problems, close }
}
