import { Roster } from '../control/roster.js'
import { Gateway } from './gateway.js'
import { pageRoutes } from './routes.js'
import { serveLocally, type LocalServer } from './server.js'

/** Serves the page for all the hosts of this user. */
export async function inspectAllHosts(port: number): Promise<LocalServer> {
  const roster = new Roster()
  // It throws now, and not at the page, if the user's folder cannot be trusted.
  roster.current()
  const gateway = new Gateway(roster)
  const leave = () => (gateway.close(), roster.close())
  try {
    const server = await serveLocally(port, pageRoutes(gateway))
    return { ...server, close: () => server.close().then(leave) }
  } catch (error) {
    await leave()
    throw error
  }
}
