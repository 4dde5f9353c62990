import { JobError } from '../../../actors/index.js'
import type { Placed } from '../../sandbox/options.js'
import type { SubagentProvider } from './provider.js'

/** An outside agent needs its model and its own files, so it could not work in the sandbox, and would be a way out. */
export function confined(provider: SubagentProvider, sandbox: Placed | undefined): SubagentProvider {
  if (!sandbox) return provider
  if (provider.within) return provider.within(sandbox)
  const remedy = 'leave it out, or offer it from a host that has no sandbox'
  throw new JobError('unsupported', `the subagent ${provider.name} would run outside the sandbox; ${remedy}`)
}
