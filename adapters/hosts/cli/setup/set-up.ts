// Each of the two functions returns the lines that tell the person what it did.
import { existsSync, mkdirSync, renameSync, rmdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Command } from 'commander'
import { redact } from '../../../credentials/withhold.js'
import { attempt } from '../../../flow/attempt.js'
import { manifest } from '../../../package/manifest.js'
import { commandLine } from '../../../text/command-line.js'
import type { ClientName } from '../../clients/hook-protocol.js'
import { findHosts } from '../../control/hosts.js'
import type { JobView } from '../../control/wire.js'
import { jobsOf } from '../jobs/list.js'
import { plain } from '../jobs/table.js'
import { claudeCode } from './claude-code.js'
import { checkInstalled, pluginId, pluginName, run, settingsFolderOf, type Client } from './client.js'
import { codex } from './codex.js'
import { copyPackage, programIn } from './copy-package.js'
import { folderOf, installedPrograms, packageIn, scratchFolderOf, setUpsFolder } from './folders.js'
import { link, mendLinks } from './link.js'
import { hasSandbox, writePlugin } from './plugin-files.js'
import { serverFlagsOf, type ServerFlags } from './server-flags.js'

const clients = { 'claude-code': claudeCode, codex }

export async function setUp(name: ClientName, command: Command): Promise<string[]> {
  const client = clients[name]
  checkInstalled(client)
  const settings = settingsFolderOf(client)
  client.checkSettings?.(settings)
  const flags = await serverFlagsOf(command)
  const folder = folderOf(client)
  // The person may have approved every call because of it, and that approval would stay.
  if (hasSandbox(folder) && !flags.isSandboxed) {
    command.error(
      `${client.title} is set up with a sandbox, which this would drop. Add --sandbox again, or use --remove first`,
    )
  }
  install(client, folder, flags)
  const linked = link(programIn(packageIn(folder)))

  const approval = flags.isSandboxed
    ? client.howToApprove(settings)
    : [
        `The jobs have all your rights, and ${client.title}'s own sandbox does not cover them. To confine them, ` +
          'repeat this command with --sandbox workspace-write.',
      ]
  return [
    `xstate-jobs ${manifest.version} is set up for ${client.title}, in all your projects.`,
    ...section('What changed:', [
      `Put the plugin and a copy of xstate-jobs in ${folder}.`,
      `Had ${client.program} add the marketplace ${pluginName} and the plugin ${pluginId}, in ${settings}.`,
      `The plugin runs: ${commandLine(['xstate-jobs', 'mcp', ...flags.args.map((arg) => redact(arg))])}`,
      ...linked.changes,
    ]),
    ...section('What is left to you:', [
      `Restart ${client.title} wherever it is open.`,
      ...client.remainingSteps,
      ...client.manualServers(settings),
      ...linked.steps,
      ...approval,
    ]),
    '',
    `To undo all this: ${linked.command} setup ${name} --remove`,
  ]
}

export async function remove(name: ClientName): Promise<string[]> {
  const client = clients[name]
  checkInstalled(client)
  const folder = folderOf(client)
  const wasSetUp = existsSync(folder)
  // This comes first, because the program may be running from the folder that is about to go.
  // The list is only advice, so a failure to make it does not stop the removal.
  const jobs = await liveJobs().catch(() => [])
  unregister(client)
  deleteFolder(scratchFolderOf(folder))
  deleteFolder(folder)
  const links = mendLinks()
  if (!wasSetUp) return [`xstate-jobs is not set up for ${client.title}.`, ...links]
  return [
    `xstate-jobs is removed from ${client.title}. Restart it wherever it is open.`,
    ...section('What changed:', [
      `Had ${client.program} remove the plugin ${pluginId} and the marketplace ${pluginName}.`,
      `Deleted ${folder}.`,
      ...links,
    ]),
    ...(jobs.length > 0 && installedPrograms().length === 0 ? howToStop(jobs) : []),
  ]
}

async function liveJobs(): Promise<JobView[]> {
  const hosts = await findHosts()
  try {
    return (await jobsOf(hosts)).map(({ job }) => job).filter((job) => job.finishedAt === undefined)
  } finally {
    await hosts.close()
  }
}

/** The last set-up takes the command with it, and a persistent job would run on with nothing to show it. */
function howToStop(jobs: JobView[]): string[] {
  return [
    ...section(
      'These jobs are still running:',
      jobs.map(({ ref, label }) => plain(`${ref}: ${label}`)),
    ),
    '',
    'To stop them, run this in a folder where xstate-jobs is installed:',
    `    ${commandLine(['npx', 'xstate-jobs', 'kill', ...jobs.map(({ ref }) => ref)])}`,
  ]
}

/** If it fails, the folder is as it was before. */
function install(client: Client, folder: string, flags: ServerFlags): void {
  const scratch = scratchFolderOf(folder)
  // A run that was interrupted may have left one.
  deleteFolder(scratch)
  const [draft, earlier] = [join(scratch, 'new'), join(scratch, 'earlier')]
  try {
    writePlugin(draft, client, packageIn(folder), flags)
    copyPackage(packageIn(draft))
    if (existsSync(folder)) renameSync(folder, earlier)
    renameSync(draft, folder)
    try {
      register(client, folder)
    } catch (error) {
      renameSync(folder, draft)
      if (existsSync(earlier)) renameSync(earlier, folder)
      else attempt(() => unregister(client))
      throw error
    }
  } finally {
    deleteFolder(scratch)
  }
}

function register(client: Client, folder: string): void {
  // Codex refuses a CODEX_HOME that does not exist yet.
  mkdirSync(settingsFolderOf(client), { recursive: true, mode: 0o700 })
  for (const args of [['plugin', 'marketplace', 'add', folder], ...client.install]) run(client, args)
}

function unregister(client: Client): void {
  const alreadyGone = /not found in installed plugins|marketplace \S+ (not found|is not configured)/i
  run(client, client.uninstall, alreadyGone)
  run(client, ['plugin', 'marketplace', 'remove', pluginName], alreadyGone)
  // Claude Code leaves its copies of the plugin behind, with the flags in them.
  rmSync(join(settingsFolderOf(client), 'plugins/cache', pluginName), { recursive: true, force: true })
}

/** The folder of all set-ups goes with the last thing in it. */
function deleteFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true })
  attempt(() => rmdirSync(setUpsFolder()))
}

/** A line that is indented belongs to the one before it. */
function section(heading: string, lines: string[]): string[] {
  return ['', heading, ...lines.map((line) => (line.startsWith(' ') ? line : `- ${line}`))]
}
