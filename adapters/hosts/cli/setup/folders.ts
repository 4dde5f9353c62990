import { existsSync, readdirSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, join } from 'node:path'
import { nameOfFolder } from '../../../disk/private-folders.js'
import { settingsFolderOf, type Client } from './client.js'
import { programIn } from './copy-package.js'

/** It holds a folder for each set-up, so that changing or removing one never touches another. */
export const setUpsFolder = (): string => join(homedir(), '.local/share/xstate-jobs')

/** A person may keep several folders of settings for one client, and each is a set-up of its own. */
export function folderOf(client: Client): string {
  const settings = settingsFolderOf(client)
  const isUsual = settings === join(homedir(), client.settings.usualFolder)
  return join(setUpsFolder(), isUsual ? client.name : `${client.name}-${nameOfFolder(settings)}`)
}

export const scratchFolderOf = (folder: string): string => join(setUpsFolder(), `.${basename(folder)}`)

export const packageIn = (folder: string): string => join(folder, 'package')

/** The `xstate-jobs` of each set-up. A name that begins with a dot is a scratch folder's. */
export function installedPrograms(): string[] {
  const names = existsSync(setUpsFolder()) ? readdirSync(setUpsFolder()) : []
  return names
    .filter((name) => !name.startsWith('.'))
    .map((name) => programIn(packageIn(join(setUpsFolder(), name))))
    .filter((program) => existsSync(program))
}
