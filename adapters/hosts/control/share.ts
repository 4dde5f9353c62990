import { once } from 'node:events'
import { existsSync, realpathSync, renameSync, rmSync } from 'node:fs'
import { connect } from 'node:net'
import { resolve } from 'node:path'
import type { InspectionEvent } from 'xstate'
import { JobError } from '../../../actors/index.js'
import { noteStateFolder } from '../../disk/private-folders.js'
import { processText } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { messageOf } from '../../text/wording.js'
import { forgetSocket, newSocketPath, sockets } from './directory.js'
import { closeServer, createRouteServer } from './http.js'
import { openOwnHost, type OwnHost } from './own-host.js'

export interface ShareOptions {
  /** The folder that `xstate-jobs ps` shows as these jobs' project. Default: the working directory. */
  project?: string | undefined
  /**
   * The folder of the registry's store, which must exist. The commands then reach its jobs while no host is alive
   * too.
   */
  state?: string | undefined
}

export interface Sharing extends AsyncDisposable {
  /** Pass it as `inspect` to `createJobRegistry`, `createActor` or `createAgent`. */
  inspect(this: void, event: InspectionEvent): void
  /** Stops sharing, and removes the socket. */
  close(this: void): Promise<void>
}

const schema = schemaOf<ShareOptions>(optional({ project: processText, state: processText }))

/** Sockets are left behind by hosts that were killed, and go at the next `ps`, or when there are this many. */
const mostSockets = 20

/**
 * Lets your `xstate-jobs ps`, `logs`, `kill` and the other commands reach the jobs of every registry and machine
 * that you give the result's `inspect` to. It does not keep the process alive. If it cannot make its socket, it
 * prints a warning and resolves all the same.
 */
export async function shareJobs(options: ShareOptions = {}): Promise<Sharing> {
  return share(hostFor(options))
}

export function hostFor(options: ShareOptions): OwnHost {
  schema.check(options)
  const { project = '.', state } = options
  if (state !== undefined && !existsSync(state)) {
    throw new JobError(
      'invalid-argument',
      `the state folder ${resolve(state)} does not exist; open its store first`,
    )
  }
  return openOwnHost(resolve(project), state === undefined ? undefined : realpathSync(state))
}

export async function share(host: OwnHost): Promise<Sharing> {
  const { project, state, inspect, end } = host
  const server = createRouteServer(({ url = '' }) => ({
    route: (url.startsWith('/conversation?') && host.hookRoute) || host.route,
    url: url.slice(1),
  }))
  let socket: string | undefined
  const withdraw = () => socket && rmSync(socket, { force: true })
  try {
    socket = newSocketPath()
    // Under another name at first, because a socket that does not yet listen would be taken for a dead host's.
    const early = socket.replace(/sock$/, 'new')
    await once(server.listen(early), 'listening')
    renameSync(early, socket)
    host.socket = socket
    process.once('exit', withdraw)
    if (state) noteStateFolder(state, project)
    if (sockets().length > mostSockets) sockets().forEach(forgetIfDead)
  } catch (error) {
    console.warn(`xstate-jobs: these jobs will not show in xstate-jobs ps: ${messageOf(error)}`)
  }

  let closing: Promise<void> | undefined
  const close = () =>
    (closing ??= end().then(() => {
      process.off('exit', withdraw)
      withdraw()
      return closeServer(server)
    }))
  return { inspect, close, [Symbol.asyncDispose]: close }
}

function forgetIfDead(socket: string): void {
  const probe = connect(socket, () => probe.destroy())
  probe.on('error', ({ code }: NodeJS.ErrnoException) => code === 'ECONNREFUSED' && forgetSocket(socket))
}
