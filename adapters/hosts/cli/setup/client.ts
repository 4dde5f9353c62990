import { spawnSync } from 'node:child_process'
import { homedir } from 'node:os'
import { join, resolve } from 'node:path'
import which from 'which'
import { commandLine } from '../../../text/command-line.js'
import type { ClientName } from '../../clients/hook-protocol.js'

/** The name of the plugin, and of the marketplace that lists it. */
export const pluginName = 'xstate-jobs'
export const pluginId = `${pluginName}@${pluginName}`
export const serverName = 'jobs'

export interface ServerEntry {
  command: string
  args: string[]
  env_vars?: string[]
}

/** What differs between the coding agents that we set up. */
export interface Client {
  name: ClientName
  title: string
  program: string
  /** The variable that moves the client's settings, and their usual folder in the home. */
  settings: { variable: string; usualFolder: string }
  /** Where in a plugin the client looks for plugin.json. */
  manifestFolder: string
  /** Throws if the person's settings rule plugins out. */
  checkSettings?(settingsFolder: string): void
  /** The arguments of the commands that install or refresh the plugin, once its marketplace is known. */
  install: string[][]
  uninstall: string[]
  /** The entry that makes this client start `server` as it is written, with these `variables` of the person's. */
  entryFor(server: ServerEntry, variables: string[]): ServerEntry
  /** What only the person can do before the plugin works in full. */
  remainingSteps: string[]
  howToApprove(settingsFolder: string): string[]
  /** A step for each server of the same name that was set up by hand. */
  manualServers(settingsFolder: string): string[]
}

export function settingsFolderOf({ settings }: Client): string {
  return resolve(process.env[settings.variable] || join(homedir(), settings.usualFolder))
}

export function checkInstalled({ title, program }: Client): void {
  if (which.sync(program, { nothrow: true })) return
  throw new Error(`${title} was not found: there is no ${program} on PATH. Nothing was changed`)
}

/** Runs one of the client's own commands. A failure whose words match `harmless` is no failure. */
export function run({ program }: Client, args: string[], harmless?: RegExp): void {
  const { error, status, stdout, stderr } = spawnSync(resolve(which.sync(program)), args, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  if (status === 0) return
  const cause = error?.message ?? (stderr.trim() || stdout.trim())
  if (!harmless?.test(cause)) throw new Error(`${commandLine([program, ...args])} failed: ${cause}`)
}
