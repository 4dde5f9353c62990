import { homedir } from 'node:os'

/** For a path that no shell has seen: one from a model, or from the settings of an MCP client. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir)
}
