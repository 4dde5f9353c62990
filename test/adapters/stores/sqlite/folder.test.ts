import { execFileSync } from 'node:child_process'
import { chmodSync, chownSync, mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { host, outliving, stateFolder, streaming } from '../../../actors/registry/store-support.js'
import { begin, refusal } from '../../../actors/registry/support.js'
import { descriptorsOf, hasProc, runHost, scratchDirectory } from '../../../support/processes.js'
import { canMount, firstReleaseFolder } from './support.js'

const isRoot = process.getuid() === 0
const nobody = 65534
const modeOf = (path) => statSync(path).mode & 0o777

const program = (folder, body, options = {}) =>
  runHost(
    `import { createJobRegistry } from 'xstate-jobs'
     import { openSqliteStore } from 'xstate-jobs/sqlite'
     const folder = ${JSON.stringify(folder)}
     const attempt = (act) => { try { act(); console.log('ok') } catch (e) { console.log(e.code, e.message) } }
     ${body}`,
    options,
  )
const tryToOpen = async (folder, first = '') =>
  (await program(folder, `${first}; attempt(() => openSqliteStore(folder))`).ended).output

test.runIf(hasProc)('opening, sharing and closing leave no file open', async () => {
  const folder = stateFolder()
  for (let round = 1; round <= 10; round++) {
    const { jobs, owner } = host(folder)
    openSqliteStore(folder).close()
    await begin(jobs, owner).settle()
    await jobs.dispose()
    expect(descriptorsOf().filter(({ target }) => target.startsWith(folder))).toEqual([])
  }
  expect([readdirSync(folder), readdirSync(join(folder, 'hosts'))]).toEqual([
    ['.gitignore', 'hosts', 'jobs', 'jobs.db', 'jobs.reserve'],
    [],
  ])
})

test('a closed store refuses every use, and can be closed again', () => {
  const store = openSqliteStore(stateFolder())
  store.close()
  store.close()
  for (const method of ['add', 'lastNumber', 'jobsOf', 'ownerIds', 'remove', 'outputOf']) {
    expect(() => store[method]('bash-1')).toThrow('the store is closed')
  }
})

test('a path may hold any character, and its missing parents are made', async () => {
  const first = host(join(stateFolder(), `it's 100%41 ?#é\\`))
  await begin(first.jobs, first.owner).settle()
  expect((await first.restart()).store.ownerIds()).toEqual(['alice'])
})

test('the folder and all in it are private', () => {
  const world = host()
  streaming(world).log.write('secret')
  const names = ['.', ...readdirSync(world.folder, { recursive: true })]
  expect(names).toEqual(expect.arrayContaining(['jobs.reserve', 'jobs.db-wal', 'jobs/bash-1/output/0.log']))
  expect(names.filter((name) => modeOf(join(world.folder, name)) & 0o077)).toEqual([])
})

test('an open folder is made private if it is empty, and is refused and left alone if it holds other files', () => {
  const [empty, project] = [stateFolder(), stateFolder()]
  for (const folder of [empty, project]) mkdirSync(folder)
  for (const folder of [empty, project]) chmodSync(folder, 0o755)
  writeFileSync(join(project, 'README'), '')
  host(empty)
  expect(() => openSqliteStore(project)).toThrow(refusal('storage-failed', 'give a folder of its own'))
  expect([modeOf(empty), modeOf(project), readdirSync(project)]).toEqual([0o700, 0o755, ['README']])
})

/** What `git add -A` stages in a new repository. */
function stagedIn(project) {
  const env = { PATH: process.env.PATH, HOME: scratchDirectory() }
  const script = 'git init -q && git add -A && git ls-files'
  return execFileSync('sh', ['-c', script], { cwd: project, env, encoding: 'utf8', stdio: 'pipe' })
}

test.for([
  ['a new state folder', (folder) => folder],
  ['one that an earlier release made', firstReleaseFolder],
])('git stages nothing of %s', ([, make]) => {
  const project = scratchDirectory()
  streaming(host(make(join(project, '.jobs')), { producers: [outliving()] })).log.write('secret')
  expect(stagedIn(project)).toBe('')
})

test("in a folder that holds a person's files too, git still sees those, and their rules stay", () => {
  const project = scratchDirectory()
  for (const name of ['README', 'notes']) writeFileSync(join(project, name), '')
  writeFileSync(join(project, '.gitignore'), 'notes')
  streaming(host(project)).log.write('secret')
  expect(stagedIn(project)).toBe('README\n')
})

test.runIf(canMount)(
  'a read-only home is named as the cause, for a state folder and for sharing',
  async () => {
    const home = scratchDirectory()
    const before = `exec unshare -rm sh -c 'mount -t tmpfs -o ro none ${home} && exec "$@"' sh "$@"`
    const body = `attempt(() => openSqliteStore(folder)); await (await import('xstate-jobs/inspector')).shareJobs()`
    const { output } = await program(join(home, 'a/state'), body, { before, env: { HOME: home } }).ended
    expect(output).toMatch(/^storage-failed .*read-only file system/m)
    expect(output).toMatch(/will not show.*read-only file system/)
  },
)

test('what is no folder is refused, with the cause', () => {
  const file = stateFolder()
  writeFileSync(file, '')
  expect(() => openSqliteStore(file)).toThrow(refusal('storage-failed', `state folder ${file}: EEXIST`))
  expect(() => openSqliteStore('a\0b')).toThrow(refusal('storage-failed', 'null bytes'))
  for (const bad of ['', undefined]) expect(() => openSqliteStore(bad)).toThrow('invalid state folder')
})

test("an ordinary user gets a private folder, and is refused a read-only one and another user's", async () => {
  const folder = stateFolder()
  if (isRoot) chownSync(dirname(folder), nobody, nobody)
  const asUser = isRoot ? `process.setgid(${nobody}); process.setuid(${nobody})` : ''
  expect([await tryToOpen(folder, asUser), await tryToOpen(folder, asUser)]).toEqual(['ok\n', 'ok\n'])
  expect([modeOf(folder), modeOf(join(folder, 'jobs.db'))]).toEqual([0o700, 0o600])
  if (isRoot)
    expect(() => openSqliteStore(folder)).toThrow(refusal('storage-failed', 'belongs to another user'))
  chmodSync(join(folder, 'jobs.db'), 0o400)
  expect(await tryToOpen(folder, asUser)).toMatch(/^storage-failed .*EACCES/)
})

test('when the disk is really full, a start is refused with the cause and the store goes on', async () => {
  const folder = stateFolder()
  const body = `
    const jobs = createJobRegistry({ store: openSqliteStore(folder) })
    jobs.attachController('test')
    const run = () => (console.log('ran'), { cancel() {}, done: Promise.resolve({ status: 'completed' }) })
    for (const label of ['x'.repeat(1e6), 'small']) attempt(() => jobs.start({ kind: 'bash', label, run }))
    await jobs.dispose()`
  const { output } = await program(folder, body, { before: 'ulimit -f 200' }).ended
  expect(output).toMatch(/^storage-failed .*could not be stored: .*disk.*\nran\nok\n$/)
  expect(host(folder).jobs.list()).toMatchObject([{ id: 'bash-1', label: 'small', status: 'completed' }])
})

test('a host that is killed while it makes a folder leaves one that opens', async () => {
  const parent = stateFolder()
  const body = `for (let n = 0; ; n++) { openSqliteStore(folder + '/' + n).close(); console.log(n) }`
  for (let round = 0; round < 6; round++) {
    const folder = join(parent, String(round))
    const { child, ended } = program(folder, body)
    child.stdout.once('data', () => setTimeout(() => child.kill('SIGKILL'), 3 * round))
    expect((await ended).signal).toBe('SIGKILL')
    for (const name of readdirSync(folder)) expect(host(join(folder, name)).store.ownerIds()).toEqual([])
  }
})
