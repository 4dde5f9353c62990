import { createJobRegistry } from '../../../../actors/index.js'
import { withheldWarning } from '../../tools/withheld.js'
import { expandHome } from '../../../options/expand-home.js'
import { messageOf } from '../../../text/wording.js'
import { mcpSchema, serveMcp } from '../../mcp/serve-mcp.js'
import type { DelegationOptions } from '../../tools/index.js'
import { observerFor } from '../inspect.js'
import { environmentFrom } from '../pass-env.js'
import { remoteFrom, type RemoteFlags } from '../remote.js'
import { checkedSandbox, type SandboxFlags } from '../sandbox.js'
import { delegationFrom, type DelegationFlags } from './delegation.js'
import { stateFrom } from './state.js'

export interface McpFlags extends DelegationFlags, RemoteFlags, SandboxFlags {
  state?: string
  maxJobs?: number
  outputLimitBytes?: number
  foregroundMs?: number
  maxWaitMs?: number
  graceMs?: number
  inspect?: boolean
}

/** `refuse` reports a mistake in the flags. */
export async function serve(typed: McpFlags, refuse: (message: string) => never): Promise<void> {
  const flags = { ...typed, ...(await environmentFrom(typed.passEnv, refuse)) }
  const { maxJobs, inspect, workflow: _workflow, ralph: _ralph, ...options } = flags
  if (flags.sandbox && flags.subagent)
    refuse('--subagent cannot go with --sandbox: that agent would run outside it')
  let delegation: DelegationOptions
  try {
    delegation = delegationFrom(flags)
  } catch (error) {
    refuse(messageOf(error))
  }
  const sandbox = await checkedSandbox(flags)
  const remote = await remoteFrom(flags)
  try {
    const { store, ...commands } = await stateFrom(flags.state, remote)
    const observer = await observerFor(inspect, {
      project: flags.cwd,
      state: store && expandHome(flags.state!),
    })
    const settings = { store, maxConcurrentJobsPerOwner: maxJobs, inspect: observer }
    const session = serveMcp(
      mcpSchema.pick({ ...options, ...delegation, ...commands, sandbox, jobs: createJobRegistry(settings) }),
    )
    if (session.withheld.length > 0)
      console.warn(`xstate-jobs: ${withheldWarning(session.withheld, '--pass-env NAME')}`)
    // A client may kill us half a second after it asks. The watchdog then finishes what this begins.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => void session.close())
    await session.closed
  } finally {
    await remote?.close()
  }
}
