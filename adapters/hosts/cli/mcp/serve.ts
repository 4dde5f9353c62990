import { createJobRegistry } from '../../../../actors/index.js'
import { withheldWarning } from '../../tools/withheld.js'
import { messageOf } from '../../../text/wording.js'
import { clientNamed } from '../../clients/client-named.js'
import type { ClientName } from '../../clients/hook-protocol.js'
import { hostFor } from '../../control/share.js'
import { anyClient } from '../../mcp/client.js'
import { mcpSchema, serveClient } from '../../mcp/serve-mcp.js'
import type { DelegationOptions } from '../../tools/index.js'
import { observe } from '../inspect.js'
import { environmentFrom } from '../pass-env.js'
import { remoteFrom, type RemoteFlags } from '../remote.js'
import { checkedSandbox, sandboxFrom, type SandboxFlags } from '../sandbox.js'
import { delegationFrom, type DelegationFlags } from './delegation.js'
import { stateFolderFrom, stateFrom } from './state.js'

export interface McpFlags extends DelegationFlags, RemoteFlags, SandboxFlags {
  client?: ClientName
  state?: string
  stateRoot?: string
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
  let delegation: DelegationOptions
  try {
    delegation = delegationFrom(flags)
  } catch (error) {
    refuse(messageOf(error))
  }
  const sandbox = await checkedSandbox(flags).catch((error: unknown) => {
    // A plugin's server starts in every folder, and Codex will not start without it. Each command is refused instead.
    if (!flags.client) throw error
    console.warn(`xstate-jobs: ${messageOf(error)}`)
    return sandboxFrom(flags)
  })
  const remote = await remoteFrom(flags)
  try {
    const state = stateFolderFrom(flags)
    const { store, ...commands } = await stateFrom(state, remote)
    const host = hostFor({ project: flags.cwd, state })
    const settings = { store, maxConcurrentJobsPerOwner: maxJobs, inspect: await observe(host, inspect) }
    const session = serveClient(
      flags.client ? clientNamed(flags.client, host) : anyClient,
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
