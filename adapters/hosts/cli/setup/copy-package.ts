// The server runs from a copy of its own. The original may lie in npx's cache, which can vanish, or in a project,
// where a sandboxed command could change what later runs outside the sandbox.
import { chmodSync, cpSync, existsSync, readFileSync, realpathSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'

interface Manifest {
  dependencies?: Record<string, string>
  optionalDependencies?: Record<string, string>
  peerDependencies?: Record<string, string>
  peerDependenciesMeta?: Record<string, { optional?: boolean }>
}

/** The optional peers that the command line can use. */
const usablePeers = ['bullmq', 'ioredis', 'ai', '@ai-sdk/openai-compatible']

export const programIn = (packageRoot: string): string => join(packageRoot, 'dist/adapters/hosts/cli/bin.js')

/** Copies the running package and what it depends on, in the versions that are installed. It needs no network. */
export function copyPackage(destination: string): void {
  const source = dirname(createRequire(import.meta.url).resolve('xstate-jobs/package.json'))
  for (const name of ['package.json', 'LICENSE', 'dist']) copy(join(source, name), join(destination, name))
  chmodSync(programIn(destination), 0o755)

  /** The original of each folder that has been copied. */
  const originals = new Map<string, string>()
  const queue = [{ from: source, to: destination, names: [...dependenciesOf(source), ...usablePeers] }]
  for (const { from, to, names } of queue) {
    for (const name of names) {
      // An optional one may be missing, such as the binary of another platform.
      const installed = placesFor(name, from).find((place) => existsSync(join(place, 'package.json')))
      if (!installed) continue
      const original = realpathSync(installed)
      const nearest = placesFor(name, to).find((place) => originals.has(place))
      if (nearest && originals.get(nearest) === original) continue
      // As npm does it: at the top, unless another version is in the way.
      const place = join(nearest ? to : destination, 'node_modules', name)
      copy(original, place)
      originals.set(place, original)
      queue.push({ from: original, to: place, names: dependenciesOf(original) })
    }
  }
}

function dependenciesOf(folder: string): string[] {
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as Manifest
  const { dependencies, optionalDependencies, peerDependencies = {}, peerDependenciesMeta } = manifest
  const peers = Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta?.[name]?.optional)
  return [...Object.keys({ ...dependencies, ...optionalDependencies }), ...peers]
}

/** Where Node looks for a package that the one in `folder` imports, nearest first. */
function placesFor(name: string, folder: string): string[] {
  const parent = dirname(folder)
  return [join(folder, 'node_modules', name), ...(parent === folder ? [] : placesFor(name, parent))]
}

function copy(from: string, to: string): void {
  const filter = (path: string) => path !== join(from, 'node_modules')
  cpSync(from, to, { recursive: true, dereference: true, filter })
}
