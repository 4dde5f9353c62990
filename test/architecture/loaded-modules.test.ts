import { execa } from 'execa'
import { expect, test } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }

const root = new URL('../../', import.meta.url)

test('importing the root entry loads no Node module, and no dependency but xstate', async () => {
  expect(await loadedBy(['--input-type=module', '--eval', "await import('xstate-jobs')"])).toEqual(['xstate'])
})

test('importing the shell entry loads no dependency of the other entries', async () => {
  const loaded = await loadedBy(['--input-type=module', '--eval', "await import('xstate-jobs/shell')"])
  const ours = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })
  expect(ours.filter((name) => loaded.includes(name))).toEqual(['execa', 'which', 'zod', 'xstate'])
})

test('the bin prints its help without loading what its subcommands need', async () => {
  const loaded = await loadedBy(['dist/adapters/hosts/cli/bin.js', '--help'])
  expect(loaded).toContain('node:module')
  expect(loaded.filter((name) => !name.startsWith('node:'))).toEqual(['commander'])
})

/** The Node modules and packages that a real process resolves. */
async function loadedBy(args) {
  const hooks = dataUrl(`
    import { writeSync } from 'node:fs'
    export async function resolve(specifier, context, next) {
      const resolved = await next(specifier, context)
      writeSync(2, 'resolved ' + resolved.url + '\\n')
      return resolved
    }`)
  const register = dataUrl(`import { register } from 'node:module'; register(${JSON.stringify(hooks)})`)
  const { stderr } = await execa(process.execPath, ['--import', register, ...args], { cwd: root })
  const names = [...stderr.matchAll(/^resolved (.*)/gm)]
    .map(([, url]) => url)
    .filter((url) => !url.startsWith(new URL('dist/', root).href))
    .map((url) => /.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(url)?.[1] ?? url)
  return [...new Set(names)]
}

function dataUrl(code) {
  return `data:text/javascript,${encodeURIComponent(code)}`
}
