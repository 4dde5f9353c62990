// Reads Codex's configuration in the layers in which Codex does.
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import { parseArgs } from 'node:util'
import { attempt } from '../../flow/attempt.js'
import type { Environment } from './environment.js'
import { readSettings } from './settings-file.js'

export type Table = Record<string, unknown>

const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

/** The table at this path of keys, or an empty one. */
export function tableAt(table: Table, ...path: unknown[]): Table {
  return path.reduce<Table>((outer, key) => {
    const inner = typeof key === 'string' && outer[key]
    return isTable(inner) ? inner : {}
  }, table)
}

/** Those of the host's arguments that choose which configuration Codex reads. */
export function choicesIn(args: readonly string[]) {
  const options = {
    profile: { type: 'string', short: 'p' },
    cd: { type: 'string', short: 'C' },
    config: { type: 'string', short: 'c', multiple: true },
  } as const
  const { values } = parseArgs({ args: [...args], options, strict: false })
  // Codex also takes `-p=work`.
  const text = (value: string | boolean) => String(value).replace(/^=/, '')
  return {
    profile: values.profile ? text(values.profile) : undefined,
    cd: text(values.cd ?? '.'),
    overrides: (values.config ?? []).map(text),
    usesLocalModel: 'oss' in values,
    ignoresUserConfig: 'ignore-user-config' in values,
  }
}

export type Choices = ReturnType<typeof choicesIn>

/** The machine's and the user's configuration, with the host's overrides. */
export async function userConfiguration(env: Environment, choices: Choices): Promise<Table> {
  const parse = await loadParser()
  const home = env.CODEX_HOME || join(env.HOME || homedir(), '.codex')
  const layers = [
    readSettings('/etc/codex/config.toml', parse),
    choices.ignoresUserConfig ? undefined : readSettings(join(home, 'config.toml'), parse),
    choices.profile ? readSettings(join(home, `${choices.profile}.config.toml`), parse) : undefined,
    ...choices.overrides.map((override) => parseOverride(override, parse)),
    readSettings('/etc/codex/managed_config.toml', parse),
  ]
  return layers.reduce<Table>(merge, {})
}

/** The configuration in this folder and in those above it. */
export async function projectConfiguration(folder: string): Promise<Table> {
  const above = dirname(folder) === folder ? {} : await projectConfiguration(dirname(folder))
  return merge(above, readSettings(join(folder, '.codex', 'config.toml'), await loadParser()))
}

function merge(lower: Table, upper: Table = {}): Table {
  const merged = Object.entries(upper).map(([key, value]): [string, unknown] => [
    key,
    isTable(value) ? merge(tableAt(lower, key), value) : value,
  ])
  return { ...lower, ...Object.fromEntries(merged) }
}

/** Codex takes a value that is not TOML as plain text, less any quotes round it. */
function parseOverride(override: string, parse: (text: string) => Table): Table {
  const [path = '', ...rest] = override.split('=')
  const text = rest.join('=').trim()
  const value = attempt(() => parse(`value = ${text}`).value) ?? text.replace(/^["']+|["']+$/g, '')
  return path
    .trim()
    .split('.')
    .reduceRight<unknown>((inner, key) => ({ [key]: inner }), value) as Table
}

async function loadParser(): Promise<(text: string) => Table> {
  const { parse, TomlError } = await import('smol-toml')
  return (text) => {
    try {
      return parse(text, { integersAsBigInt: 'asNeeded' })
    } catch (error) {
      if (!(error instanceof TomlError)) throw error
      // The rest of the message quotes the file, which may hold a key.
      // oxlint-disable-next-line preserve-caught-error -- so would the cause
      throw new Error(`${error.message.split('\n')[0]} (line ${error.line}, column ${error.column})`)
    }
  }
}
