import type { OwnHost } from '../control/own-host.js'
import type { Client } from '../mcp/client.js'
import { claudeCode } from './claude-code.js'
import { codex } from './codex.js'
import type { ClientName } from './hook-protocol.js'
import { HookRoutes } from './hook-routes.js'

/** A client that has our plugin, whose hooks then reach this host. */
export function clientNamed(name: ClientName, host: OwnHost): Client {
  const hooks = new HookRoutes(host.socket)
  host.hookRoute = hooks.route
  return name === 'codex' ? codex(hooks) : claudeCode(hooks)
}
