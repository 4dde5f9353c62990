import { setImmediate as nextTurn } from 'node:timers/promises'
import { createJobRegistry } from '../../../actors/index.js'
import type { StateFolder } from '../../disk/private-folders.js'
import { visitStateFolder } from '../../stores/sqlite/visitor.js'
import { Board } from './board.js'
import { refsFor } from './refs.js'
import { routesFor } from './routes.js'

/** The jobs of a state folder that no live host has, behind the routes that a host would serve. It claims none. */
export async function visit({ name, folder, project }: StateFolder) {
  const store = visitStateFolder(folder)
  const board = new Board(refsFor(name))
  const jobs = createJobRegistry({
    store,
    inspect: board.observe,
    maxFinishedJobsPerOwner: Number.MAX_SAFE_INTEGER,
  })
  for (const id of store.ownerIds()) jobs.createOwner(id)
  // By then, a job that ended while no host was watching has settled.
  await nextTurn()
  const route = routesFor(board, { name, project })
  return {
    name,
    project,
    route,
    folder: { path: folder, has: (id: string) => store.has(id) },
    close: jobs.dispose,
  }
}
