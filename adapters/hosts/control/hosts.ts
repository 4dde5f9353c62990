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
const patienceMs = 1500

export async function findHosts(): Promise<Hosts> {
  const problems: string[] = []
  const signal = AbortSignal.timeout(patienceMs)
  const live = await Promise.all(
    sockets().map(async (socket) => {
      const route = routeTo(socket)
      try {
        return { ...(await ask<HostView>(route, 'GET host', { signal })), route }
      } catch (error) {
        const { code = '' } = error as NodeJS.ErrnoException
        if (code === 'ECONNREFUSED') forgetSocket(socket)
        else if (!['ENOENT', 'ECONNRESET', 'EPIPE'].includes(code)) {
          problems.push(`the host with pid ${pidOf(socket)} does not answer, so its jobs are left out`)
        }
        return []
      }
    }),
  )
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
  const close = async () => void (await Promise.all(visits.flat().map((each) => each.close())))
  return { hosts: [...live.flat(), ...visits.flat()], problems, close }
}
