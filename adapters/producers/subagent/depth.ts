import { delimiter } from 'node:path'
import { JobError } from '../../../actors/index.js'

const defaultMaxDepth = 3
const variable = 'XSTATE_JOBS_MAX_DEPTH'

/**
 * Codex gives its MCP servers little but HOME and PATH, so the figure also travels as a folder that does not exist.
 * Under a file such as /dev/null, it would turn the ENOENT of every missing program into ENOTDIR.
 */
const pathMarker = '/nonexistent/xstate-jobs-max-depth='

/** The levels of delegation that a child of ours may open. It refuses if we may not have a child. */
export function depthForChild(maxDepth = defaultMaxDepth): number {
  const { [variable]: given, PATH = '' } = process.env
  const marked = PATH.split(delimiter).flatMap((folder) => folder.split(pathMarker)[1] ?? [])
  const inherited = [given, ...marked].filter((text) => /^\d+$/.test(text ?? '')).map(Number)
  const allowed = Math.min(maxDepth, ...inherited)
  if (allowed > 0) return allowed - 1
  throw new JobError('limit-reached', 'the limit on delegation depth has been reached; do this work yourself')
}

/** The variables that carry the limit to a child process and its descendants. */
export function depthEnvironment(maxDepth: number, path = process.env.PATH): Record<string, string> {
  return { [variable]: String(maxDepth), PATH: [path, pathMarker + maxDepth].filter(Boolean).join(delimiter) }
}
