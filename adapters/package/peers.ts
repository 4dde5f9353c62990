import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import satisfies from 'semver/functions/satisfies.js'
import { JobError } from '../../actors/index.js'

/** dsh 0.1.7 gave `ctx.jobs` another interface, already in its prereleases. */
const dshRange = '>=0.1.0-rc.8 <0.1.7-0'

/**
 * The versions of each optional peer that work. package.json allows any, because npm holds its ranges against
 * every project, even one that never uses the feature.
 */
export const peerRanges: Readonly<Record<string, string>> = {
  '@agentclientprotocol/sdk': '^2.12.1',
  '@ai-sdk/openai-compatible': '^2.0.0 || ^3.0.0',
  '@deepseek-ai/cordis': '^4.0.1',
  '@deepseek-ai/dsh-agent': dshRange,
  '@deepseek-ai/dsh-jobs': dshRange,
  '@deepseek-ai/dsh-scope': dshRange,
  ai: '^6.0.0 || ^7.0.0',
  bullmq: '^6.9.0',
  'fast-check': '^4.0.0',
  ioredis: '^6.2.0',
}

/**
 * Loads an optional peer. `packages` is what follows `npm install` to get all that the feature needs, without
 * versions. If one of them is missing or of a version that does not work, the error says what to install.
 */
export async function loadPeer<Module>(
  feature: string,
  packages: string,
  load: () => Promise<Module>,
): Promise<Module> {
  const words = packages.split(' ')
  const advice = `run: npm install ${words.map(withRange).join(' ')}`
  // Before loading, since a wrong version may fail there in words that name no cause.
  const unusable = words.flatMap(unusableVersionOf)
  if (unusable.length > 0) {
    const message = `${feature} does not work with the installed ${unusable.join(' and ')}; ${advice}`
    throw new JobError('unsupported', message)
  }
  try {
    return await load()
  } catch (cause) {
    if (!String((cause as NodeJS.ErrnoException).code).endsWith('MODULE_NOT_FOUND')) throw cause
    throw new JobError('unsupported', `${feature} needs a package that is not installed; ${advice}`, {
      cause,
    })
  }
}

const withRange = (word: string) => (peerRanges[word] ? `"${word}@${peerRanges[word]}"` : word)

function unusableVersionOf(name: string): string[] {
  const range = peerRanges[name]
  const version = range && installedVersionOf(name)
  return version && !satisfies(version, range, { includePrerelease: true }) ? [`${name} ${version}`] : []
}

/** A package's `exports` may hide its package.json from `resolve`, so this looks where `resolve` would. */
function installedVersionOf(name: string): string | undefined {
  const folders = createRequire(import.meta.url).resolve.paths(name) ?? []
  const manifest = folders.map((folder) => join(folder, name, 'package.json')).find(existsSync)
  return manifest && (JSON.parse(readFileSync(manifest, 'utf8')) as { version?: string }).version
}
