// The link that makes `xstate-jobs` a command.
import { existsSync, lstatSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import which from 'which'
import { attempt } from '../../../flow/attempt.js'
import { isWithin } from '../../../sandbox/paths.js'
import { commandLine } from '../../../text/command-line.js'
import { messageOf } from '../../../text/wording.js'
import { installedPrograms, setUpsFolder } from './folders.js'

const name = 'xstate-jobs'

export interface Linked {
  /** What the person types to run us. */
  command: string
  changes: string[]
  steps: string[]
}

/** It replaces only a link that it made. */
export function link(program: string): Linked {
  const found = which.sync(name, { path: lastingPath().join(delimiter), nothrow: true })
  const command = commandLine([program])
  if (found && !isOurs(found)) {
    const step = `The command ${name} is ${found}, which was left as it is. The plugin's own copy is ${command}`
    return { command, changes: [], steps: [step] }
  }

  const isOnPath = (file: string) => lastingPath().includes(dirname(file))
  const free = places().filter((file) => isOurs(file) || !attempt(() => lstatSync(file)))
  const file = free.find(isOnPath) ?? places()[0]!
  try {
    pointAt(program, file)
  } catch (error) {
    return {
      command,
      changes: [],
      steps: [`${file} was not linked (${messageOf(error)}). For ${name}, type ${command}`],
    }
  }
  const changes = [`Linked the command ${file} to that copy.`]
  if (isOnPath(file)) return { command: name, changes, steps: [] }
  const steps = [
    `To use the command ${name}, put its folder on PATH. Add this to your shell's profile, and open a new terminal:`,
    '    export PATH="$HOME/.local/bin:$PATH"',
  ]
  return { command: commandLine([file]), changes, steps }
}

/** For when a copy has gone. Its link passes to another set-up, or goes too. It returns what it changed. */
export function mendLinks(): string[] {
  const [program] = installedPrograms()
  return places()
    .filter((file) => isOurs(file) && !existsSync(file))
    .map((file) => {
      if (program) pointAt(program, file)
      else rmSync(file)
      return program
        ? `Linked the command ${file} to ${program}, which is still set up.`
        : `Removed the link ${file}.`
    })
}

function pointAt(program: string, file: string): void {
  mkdirSync(dirname(file), { recursive: true })
  if (isOurs(file)) rmSync(file)
  symlinkSync(program, file)
}

const places = (): string[] => ['.local/bin', 'bin'].map((folder) => join(homedir(), folder, name))

const isOurs = (file: string): boolean => isWithin(setUpsFolder(), attempt(() => readlinkSync(file)) ?? '')

/** PATH without what npx and `npm run` add for the length of one command. */
function lastingPath(): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter).map((folder) => resolve(folder))
  return folders.filter((folder) => !folder.endsWith('/node_modules/.bin'))
}
