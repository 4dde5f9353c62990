import { JobError, type JobStore } from '../../../../actors/index.js'
import { expandHome } from '../../../options/expand-home.js'
import type { Remote } from '../../../producers/remote/index.js'
import { shellJob } from '../../../producers/shell/index.js'
import type { McpOptions } from '../../mcp/index.js'

type State = Pick<McpOptions, 'shell' | 'instructions'> & { store?: JobStore }

/** The store and how commands run. A folder that cannot be shared now costs this one its store, and no more. */
export async function stateFrom(folder: string | undefined, remote: Remote | undefined): Promise<State> {
  const shell = remote?.shellJob ?? shellJob
  if (folder === undefined) return { shell }
  const { openSqliteStore } = await import('../../../stores/sqlite/index.js')
  try {
    return { shell, store: openSqliteStore(expandHome(folder), { producers: remote ? [remote] : [] }) }
  } catch (error) {
    if (!(error instanceof JobError && error.code === 'storage-locked')) throw error
    const limit = `${error.message}, so this server's jobs end with it`
    console.warn(`xstate-jobs: ${limit}`)
    return {
      instructions: `Do not use persist: ${limit}.`,
      shell(options) {
        if (options.persist)
          throw new JobError('storage-locked', `cannot persist: ${limit}; leave persist out`)
        return shell(options)
      },
    }
  }
}
