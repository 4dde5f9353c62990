import { expect, test } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }
import { loadedBy } from '../support/loaded-modules.js'

const bin = 'dist/adapters/hosts/cli/bin.js'
const importing = (entry) => ['--input-type=module', '--eval', `await import('${entry}')`]
const dependenciesAmong = (packages) =>
  Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter((name) =>
    packages.includes(name),
  )

test('importing the root entry loads no Node module, and no dependency but xstate', async () => {
  expect(await loadedBy(importing('xstate-jobs'))).toMatchObject({ builtins: [], packages: ['xstate'] })
})

test('importing the shell entry loads no dependency of the other entries', async () => {
  const { packages } = await loadedBy(importing('xstate-jobs/shell'))
  expect(dependenciesAmong(packages)).toEqual(['execa', 'which', 'zod', 'xstate'])
})

test('the bin prints its help without loading what its subcommands need', async () => {
  const { builtins, packages } = await loadedBy([bin, '--help'])
  expect(builtins).toContain('node:module')
  expect(packages).toEqual(['commander'])
})

test('the MCP server starts from a few files, and takes only xstate from node_modules', async () => {
  const { files } = await loadedBy([bin, 'mcp'])
  expect(files.filter((path) => !/^dist\/|node_modules\/xstate\//.test(path))).toEqual([])
  expect(files.length).toBeLessThan(50)
})

test("the command line's bundle has one copy of each module", async () => {
  const { modules } = await loadedBy([bin, 'mcp', '--inspect'])
  expect(modules).toContain('dist/machines/job-machine.js')
  expect(modules.filter((path, index) => modules.indexOf(path) !== index)).toEqual([])
})
