// The agent's options: the command's defaults, then each profile, and then the flags.
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { expandHome } from '../../../options/expand-home.js'
import { check } from '../../../options/schema.js'
import { enforceable } from '../../../sandbox/enclosure.js'
import { sandboxAt, sandboxField, type Placed } from '../../../sandbox/options.js'
import { isFile } from '../../../sandbox/paths.js'
import { messageOf } from '../../../text/wording.js'
import type { AgentOptions } from '../../agent/index.js'
import { projectFolders } from '../../agent/plugins/files/reach.js'
import { environmentFrom } from '../pass-env.js'
import { sandboxFrom, type SandboxFlags } from '../sandbox.js'
import { loadPackages } from './packages.js'

export interface AgentFlags extends SandboxFlags {
  profile?: string[]
  log?: string
  cwd?: string
  passEnv?: string[]
  inspect?: boolean
}

/** Reports a mistake in what the person gave. */
export type Refuse = (message: string) => never

type Settings = Omit<AgentOptions, 'jobs'>
type Profile = Partial<Settings>

const providerPackages = 'ai @ai-sdk/openai-compatible'

export async function settingsFrom(flags: AgentFlags, refuse: Refuse): Promise<Settings> {
  // Before any profile, whose own import would fail with less helpful words.
  await loadPackages(flags.profile ? 'ai' : providerPackages, () => import('ai'))
  const { defaultPreset, files, projectInstructions } = await import('../../agent/index.js')
  const paths = (flags.profile ?? []).map((path) => resolve(expandHome(path)))
  let given: Profile = { preset: [...defaultPreset, files, projectInstructions], stream: true }
  for (const path of paths) {
    const profile = await loadProfile(path).catch((error: unknown) =>
      refuse(`the profile ${path} cannot be used: ${messageOf(error)}`),
    )
    // The agent lets a later plugin replace one of its name.
    given = { ...given, ...profile, plugins: [...(given.plugins ?? []), ...(profile.plugins ?? [])] }
  }

  const cwd = flags.cwd ?? given.cwd ?? process.cwd()
  const passed = await environmentFrom(flags.passEnv, refuse)
  const passEnv = passed.passEnv.length > 0 ? passed.passEnv : given.passEnv
  // No pattern passes the model's key on by accident.
  const ownKey = passEnv?.includes('OPENAI_API_KEY') ? {} : { OPENAI_API_KEY: undefined }
  return {
    ...given,
    model: given.model ?? (await modelFromEnvironment(refuse)),
    cwd,
    log: flags.log ?? given.log,
    skills: given.skills ?? skillFolders(cwd),
    passEnv,
    env: { ...ownKey, ...given.env, ...passed.env },
    sandbox: sandboxOf(sandboxFrom({ ...flags, cwd }), given.sandbox && sandboxAt(cwd, given.sandbox), paths),
  }
}

async function loadProfile(path: string): Promise<Profile> {
  if (!isFile(path)) throw new Error('there is no such file')
  const module = (await import(pathToFileURL(path).href)) as { default?: unknown }
  const profile = (await module.default) as Profile | undefined
  // Node gives an empty file an empty object as its default export.
  if (typeof profile !== 'object' || !profile || Array.isArray(profile) || Object.keys(profile).length === 0)
    throw new Error("it must export agent options, as in: export default { policy: { bash: 'allow' } }")
  if ('jobs' in profile || 'inspect' in profile)
    throw new Error('the command makes its own registry and inspector, so leave out jobs and inspect')
  if (profile.approve === 'events') throw new Error("nobody would answer approve: 'events'; give a function")
  const notList = (['plugins', 'passEnv'] as const).find((name) => !Array.isArray(profile[name] ?? []))
  if (notList) throw new Error(`${notList} must be a list`)
  if (profile.sandbox) check('sandbox', sandboxField, profile.sandbox)
  return profile
}

async function modelFromEnvironment(refuse: Refuse): Promise<Settings['model']> {
  const setting = (name: string) => process.env[name]?.trim() ?? ''
  const [baseURL, model] = [setting('OPENAI_BASE_URL'), setting('OPENAI_MODEL')]
  const missing = [
    ...(/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL)
      ? []
      : ['OPENAI_BASE_URL to an address such as https://api.openai.com/v1']),
    ...(model ? [] : ["OPENAI_MODEL to the model's name"]),
  ]
  if (missing.length > 0) refuse(`set ${missing.join(' and ')}, or give a --profile that has a model`)
  const provider = await loadPackages(providerPackages, () => import('@ai-sdk/openai-compatible'))
  const apiKey = setting('OPENAI_API_KEY')
  return provider.createOpenAICompatible({ name: 'openai', baseURL, apiKey, includeUsage: true })(model)
}

/** The nearest comes first, and so counts. */
function skillFolders(cwd: string): string[] {
  return projectFolders({ cwd })
    .map((folder) => join(folder, '.agents/skills'))
    .filter((folder) => existsSync(folder))
    .reverse()
}

/** The flags' sandbox keeps what the profile's forbids. One that cannot work is refused now. */
function sandboxOf(ofFlags: Placed | undefined, ofProfile: Placed | undefined, profiles: string[]) {
  const chosen = ofFlags ?? ofProfile
  if (!chosen) return undefined
  const both = [ofFlags, ofProfile]
  const sandbox = {
    ...chosen,
    // A profile runs outside the sandbox, so nothing within may change it.
    readOnly: [...both.flatMap((each) => each?.readOnly ?? []), ...profiles],
    hidden: both.flatMap((each) => each?.hidden ?? []),
    network: both.every((each) => each?.network !== false),
  }
  enforceable(sandbox)
  return sandbox
}
