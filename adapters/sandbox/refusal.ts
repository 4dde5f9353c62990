import { isAbsolute } from 'node:path'
import { scratchRootOf } from '../process/scratch.js'
import { Layout } from './layout.js'
import type { Placed } from './options.js'
import { realPath } from './paths.js'
import { policyOf } from './policy.js'
import { describeRefusal } from './wording.js'

/**
 * Why a command in this sandbox could not read or write the path, through any links. Undefined if it could. A relative
 * path starts from the workspace.
 */
export function refusalOf(sandbox: Placed, action: 'read' | 'write', path: string): string | undefined {
  const policy = policyOf(sandbox)
  const layout = new Layout(policy, policy.shared.map(scratchRootOf))
  const real = realPath(isAbsolute(path) ? path : `${policy.workspace}/${path}`)
  // A command has a /dev of its own, and /proc shows it less than it shows the host.
  if (/^\/(?:proc|dev)\//.test(real) && !layout.canWrite(real)) return describeRefusal(real, 'hidden')
  if (action === 'read')
    return layout.accessTo(real) === 'none' ? describeRefusal(real, layout.reasonFor(real)) : undefined
  if (layout.gitFolders.some((folder) => real === `${folder}/commondir`)) return describeRefusal(real, 'git')
  return layout.canWrite(real)
    ? undefined
    : describeRefusal(real, layout.reasonFor(real), layout.ruledPathFor(real))
}
