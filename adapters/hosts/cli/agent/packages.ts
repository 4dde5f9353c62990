import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { JobError } from '../../../../actors/index.js'
import { builtFile } from '../../../package/built-file.js'
import { loadPeer } from '../../../package/peers.js'

/** As `loadPeer`. The command is often run far from where it is installed, so the advice also says where. */
export async function loadPackages<Module>(packages: string, load: () => Promise<Module>): Promise<Module> {
  try {
    return await loadPeer('the command agent', packages, load)
  } catch (cause) {
    if (!(cause instanceof JobError)) throw cause
    throw new Error(`${cause.message} ${whereToInstall()}`, { cause })
  }
}

/** Node looks for a peer from our own files upwards. Global packages lie in a folder that has no package.json. */
function whereToInstall(): string {
  const project = dirname(builtFile('.')).split('/node_modules/')[0]!
  return existsSync(join(project, 'package.json')) ? `--prefix ${JSON.stringify(project)}` : '--global'
}
