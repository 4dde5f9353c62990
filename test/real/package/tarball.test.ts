import { cp, readdir, readFile, rm, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import { pages, programs } from '../../docs/pages.js'
import { peerRanges } from '../../../adapters/package/peers.js'
import manifest from '../../../package.json' with { type: 'json' }
import { entries, root } from '../../package/entries.js'
import { binIn, copyOfPackage, newFolder, projectWith, run, timeout } from '../../package/projects.js'

vi.setConfig({ testTimeout: timeout, hookTimeout: timeout })

const remotePeers = '"bullmq@^6.9.0" "ioredis@^6.2.0"'
const checkProducer = `await (await import('xstate-jobs/testing')).checkProducer({ create() {} })`

let scratch: string
let tarball: string

beforeAll(async () => {
  scratch = await newFolder()
  const source = await copyOfPackage(scratch)
  await symlink(join(root, 'node_modules'), join(source, 'node_modules'))
  await run(source, 'npm', 'pack', '--ignore-scripts=false')
  tarball = join(source, `${manifest.name}-${manifest.version}.tgz`)
})
afterAll(() => rm(scratch, { recursive: true, force: true }))

test('publint finds nothing to say', async () => {
  const { stdout } = await run(scratch, binIn(root, 'publint'), 'run', tarball, '--strict')
  expect(stdout).toContain('All good!')
})

test('attw finds the types of every entry, for ES modules', async () => {
  const { stdout } = await run(scratch, binIn(root, 'attw'), tarball, '--profile', 'esm-only')
  for (const { specifier } of entries) expect(stdout).toContain(`"${specifier}"`)
})

describe('in a project with only xstate', () => {
  const missingPeers = {
    agent: '"ai@^6.0.0 || ^7.0.0"',
    dsh: '"@deepseek-ai/cordis@^4.0.1" "@deepseek-ai/dsh-jobs@>=0.1.0-rc.8 <0.1.7-0" "@deepseek-ai/dsh-scope@>=0.1.0-rc.8 <0.1.7-0"',
    remote: remotePeers,
  }
  let project: string

  beforeAll(async () => {
    project = await projectWith(scratch, tarball, 'xstate')
  })

  test('the package holds its build, manual, changelog and licence, and nothing else', async () => {
    const files = await readdir(join(project, 'node_modules', manifest.name), { recursive: true })
    const built = /^dist(\/(machines|actors|adapters)\b.*)?$/
    const others = files.filter((file) => !built.test(file) && !file.startsWith('node_modules'))
    const manual = [...pages, ...programs].map(({ path }) => path)
    const rest = [
      'CHANGELOG.md',
      'LICENSE',
      'docs/examples/tsconfig.json',
      'docs/examples/web-app/page.tsx',
      'docs/examples/web-app/tsconfig.json',
      'docs/inspector.png',
      'package.json',
    ]
    expect(others.filter((file) => /\.|LICENSE/.test(file)).sort()).toEqual([...manual, ...rest].sort())
  })

  test('the bin tells its version, and runs a command', async () => {
    expect((await run(project, binIn(project), '--version')).stdout).toBe(manifest.version)
    expect((await run(project, binIn(project), 'run', 'echo hi')).stdout).toContain('bash-1 | hi')
  })

  test('the inspector serves its page, and a store opens', async () => {
    const program = `import { startInspector } from 'xstate-jobs/inspector'
      import { openSqliteStore } from 'xstate-jobs/sqlite'
      openSqliteStore('state').close()
      const inspector = await startInspector({ quiet: true })
      console.log((await fetch(inspector.url)).status)
      await inspector.close()`
    expect((await evaluate(project, program)).stdout).toBe('200')
  })

  test.for(entries.filter(({ name }) => !missingPeers[name]))('$specifier loads', async ({ specifier }) => {
    expect(await countExports(project, specifier)).toBeGreaterThan(0)
  })

  test.for(Object.entries(missingPeers))('xstate-jobs/%s says to install %s', async ([name, packages]) => {
    const { stderr } = await countExports(project, `xstate-jobs/${name}`).catch((error) => error)
    expect(stderr).toContain(`run: npm install ${packages}\n`)
  })

  test.for([
    ['testing', 'checkProducer({ create() {} })', '--save-dev "fast-check@^4.0.0"'],
    [
      'subagent',
      `acpProvider({ command: 'true' }).start({ prompt: 'hi', signal: new AbortController().signal, maxDepth: 1 })`,
      '"@agentclientprotocol/sdk@^2.12.1"',
    ],
  ])('xstate-jobs/%s names the peer that one of its functions needs', async ([name, call, packages]) => {
    const program = `await (await import('xstate-jobs/${name}')).${call}`
    const { stderr } = await evaluate(project, program).catch((error) => error)
    expect(stderr).toContain(`run: npm install ${packages}`)
  })

  test.for([['worker'], ['mcp'], ['run', 'true']])(
    '%s --redis says in one line what to install',
    async (args) => {
      const failure = await run(project, binIn(project), ...args, '--redis', 'redis://127.0.0.1:1').catch(
        (error) => error,
      )
      expect(failure.stderr).toBe(
        `xstate-jobs: xstate-jobs/remote needs a package that is not installed; run: npm install ${remotePeers}`,
      )
      expect(failure.exitCode).toBe(1)
    },
  )
})

describe('in a project that has ai 7, bullmq 5, ioredis 5 and fast-check 3', () => {
  let project: string
  const installed = async (name: string) =>
    `${name} ${JSON.parse(await readFile(join(project, 'node_modules', name, 'package.json'), 'utf8')).version}`

  beforeAll(async () => {
    project = await projectWith(scratch, 'ai@7', 'bullmq@5', 'ioredis@5', 'fast-check@3')
    await run(project, 'npm', 'install', tarball, 'xstate')
  })

  test('the package installs without conflict, and runs a command', async () => {
    expect((await run(project, 'npm', 'ls', '--all')).stdout).not.toContain('invalid')
    expect((await run(project, binIn(project), 'run', 'echo hi')).stdout).toContain('bash-1 | hi')
  })

  test('the agent loads', async () => {
    expect(await installed('ai')).toMatch(/^ai 7\./)
    expect(await countExports(project, 'xstate-jobs/agent')).toBeGreaterThan(0)
  })

  test('remote jobs are refused in one line, with the installed versions and what to install', async () => {
    const worker = run(project, binIn(project), 'worker', '--redis', 'redis://127.0.0.1:1')
    const versions = `${await installed('bullmq')} and ${await installed('ioredis')}`
    await expect(worker).rejects.toMatchObject({
      exitCode: 1,
      stderr: `xstate-jobs: xstate-jobs/remote does not work with the installed ${versions}; run: npm install ${remotePeers}`,
    })
  })

  test('an entry loads beside a version that it cannot use, and refuses only the function that needs it', async () => {
    expect(await countExports(project, 'xstate-jobs/testing')).toBeGreaterThan(0)
    const { stderr } = await evaluate(project, checkProducer).catch((error) => error)
    expect(stderr).toContain(
      `checkProducer does not work with the installed ${await installed('fast-check')}`,
    )
    expect(stderr).toContain("code: 'unsupported'")
  })
})

describe('in a project with TypeScript 5.9 and the oldest version allowed of each peer', () => {
  let project: string

  beforeAll(async () => {
    const peers = Object.entries({ ...manifest.peerDependencies, ...peerRanges }).map(
      ([name, range]) => `${name}@${/\d+\.\d+\.\d+\S*/.exec(range)[0]}`,
    )
    project = await projectWith(scratch, tarball, 'typescript@5.9', '@types/node@20', ...peers)
    for (const file of ['consumer.ts', 'compile.js'])
      await cp(join(import.meta.dirname, file), join(project, file))
  })

  test.for(entries)('$specifier loads', async ({ specifier }) => {
    expect(await countExports(project, specifier)).toBeGreaterThan(0)
  })

  test.for([
    '--module nodenext --skipLibCheck false',
    '--module preserve --moduleResolution bundler --skipLibCheck',
  ])('a strict consumer of every entry compiles with %s', async (setting) => {
    const flags = `--strict --declaration --outDir out --target es2022 --lib es2022 ${setting}`
    const { stdout } = await run(project, process.execPath, 'compile.js', ...flags.split(' '))
    const { checked, errors } = JSON.parse(stdout)

    expect(checked).toContain('consumer.ts')
    for (const { file } of entries)
      expect(checked.join()).toContain(join(manifest.name, file.replace(/js$/, 'd.ts')))
    expect(errors).toBe('')
  })
})

const evaluate = (project: string, program: string) =>
  run(project, process.execPath, '--input-type=module', '--eval', program)

async function countExports(project: string, specifier: string) {
  const program = `process.stdout.write(String(Object.keys(await import('${specifier}')).length))`
  return Number((await evaluate(project, program)).stdout)
}
