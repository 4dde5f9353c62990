import type { InspectionEvent } from 'xstate'
import { nameOfFolder } from '../../disk/private-folders.js'
import { keepScreen } from '../../text/kept-screen.js'
import { Audience } from './audience.js'
import { Board } from './board.js'
import { refsFor } from './refs.js'
import type { Route } from './route.js'
import { routesFor } from './routes.js'
import type { HostView } from './wire.js'

/** This process as a host: one board, which a socket and a page can both serve. */
export interface OwnHost extends HostView {
  /** The folder of its store. */
  state: string | undefined
  route: Route
  /** The path of its control socket, once it listens. */
  socket?: string
  /** Answers the hooks of a coding agent, on the socket only. */
  hookRoute?: Route
  inspect(this: void, event: InspectionEvent): void
  /** Resolves once its viewers, if it has any, have heard the last. It observes nothing after that. */
  end(this: void): Promise<void>
}

export function openOwnHost(project: string, state?: string): OwnHost {
  const { pid } = process
  const view = { name: String(pid), project, pid }
  const board = new Board(refsFor(state && nameOfFolder(state)))
  const audience = new Audience(() => board.end())
  let isOpen = true
  board.onStart((entry) => {
    // If this fails, so does a viewer's request for the screen, and that one is told why.
    if (entry.view.terminal)
      keepScreen(entry.source!.jobs, entry.view.id, () => isOpen && entry.isLive).catch(() => {})
  })
  return {
    ...view,
    state,
    route: audience.serve(routesFor(board, view)),
    inspect: (event) => (isOpen ? board.observe(event) : undefined),
    end: () => audience.stay().then(() => void (isOpen = false)),
  }
}
