import { basename, join } from 'node:path'
import type { JobStore } from '../../../../actors/index.js'
import { nameOfFolder } from '../../../disk/private-folders.js'
import { expandHome } from '../../../options/expand-home.js'
import type { Remote } from '../../../producers/remote/index.js'
import { shellJob } from '../../../producers/shell/index.js'
import type { McpOptions } from '../../mcp/index.js'

type State = Pick<McpOptions, 'shell'> & { store?: JobStore }

export function stateFolderFrom(flags: {
  state?: string
  stateRoot?: string
  cwd?: string
}): string | undefined {
  const { state, stateRoot, cwd: project = process.cwd() } = flags
  if (stateRoot === undefined) return state && expandHome(state)
  return join(expandHome(stateRoot), `${basename(project)}-${nameOfFolder(project)}`)
}

/** The store, and how commands run. */
export async function stateFrom(folder: string | undefined, remote: Remote | undefined): Promise<State> {
  const shell = remote?.shellJob ?? shellJob
  if (folder === undefined) return { shell }
  const { openSqliteStore } = await import('../../../stores/sqlite/index.js')
  const store = openSqliteStore(folder, { producers: remote ? [remote] : [] })
  const problem = store.whyNotDurable?.()
  if (problem) console.warn(`xstate-jobs: ${problem}, so no background job can start for now`)
  return { shell, store }
}
