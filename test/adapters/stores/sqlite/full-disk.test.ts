// Each host here has a small disk of its own, mounted where only it and its keepers see it.
import { describe, expect, test } from 'vitest'
import { awaitFile, patienceMs, runHost, scratchDirectory } from '../../../support/processes.js'
import { bin } from '../../hosts/cli/cli.js'
import { canMount } from './support.js'

/** Runs `body` with the state folder, the temporary folder or both on a disk of 4 MiB, and gives what it returns. */
async function onSmallDisk(places, body) {
  const [disk, cwd] = [scratchDirectory(), scratchDirectory()]
  const prelude = `
    import { spawnSync } from 'node:child_process'
    import * as fs from 'node:fs'
    import { createJobRegistry } from 'xstate-jobs'
    import { shellJob } from 'xstate-jobs/shell'
    import { openSqliteStore } from 'xstate-jobs/sqlite'
    const [disk, cwd] = ${JSON.stringify([disk, cwd])}
    const open = (state = ${places.includes('state') && `disk + '/state'`}) => {
      const jobs = createJobRegistry({ ...(state && { store: openSqliteStore(state) }), onWarning() {} })
      jobs.attachController('test')
      return jobs
    }
    let jobs = open()
    const restart = async () => (await jobs.dispose(), (jobs = open()))
    const start = (command, more) => jobs.start(shellJob({ command, cwd, ...more }))
    const ended = (id) => jobs.wait(id, ${patienceMs})
    const touch = (name) => fs.writeFileSync(cwd + '/' + name, '')
    const printed = (id, pattern) => jobs.watch(id, ${patienceMs}, undefined, { pattern })
    async function until(holds) {
      const deadline = Date.now() + ${patienceMs}
      while (!holds() && Date.now() < deadline) await new Promise((resolve) => setTimeout(resolve, 20))
    }
    const made = (name) => until(() => fs.existsSync(cwd + '/' + name))
    const fill = () => {
      try {
        fs.appendFileSync(disk + '/filler', Buffer.alloc(5e6))
      } catch (error) {
        if (error.code !== 'ENOSPC') throw error
      }
    }
    const free = () => fs.rmSync(disk + '/filler')
    const node = (...args) =>
      spawnSync(process.execPath, args, { encoding: 'utf8', input: '', env: { ...process.env, HOME: disk } })
    const cli = (...args) => node(${JSON.stringify(bin)}, ...args)`
  const source = `${prelude}
    /** Runs another host, which then gets SIGKILL. Gives what it printed. */
    const killedAfter = (body) =>
      node('--input-type=module', '-e', ${JSON.stringify(prelude)} + ';' + body + '; process.kill(process.pid, "SIGKILL")').stdout
    const result = await (async () => { ${body} })()
    process.stdout.write(JSON.stringify(result), () => process.exit(0))`
  const before = `exec unshare -rm sh -c 'mount -t tmpfs -o size=4m none ${disk} && exec "$@"' sh "$@"`
  const env = { TMPDIR: places.includes('temporary') ? disk : scratchDirectory() }
  const { exitCode, output } = await runHost(source, { before, env }).ended
  expect(exitCode, output).toBe(0)
  return JSON.parse(output)
}

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => `${from + n}\n`).join('')

/** Prints before the disk is full, while it is, and afterwards. */
const throughOutage = (options) => `
  const id = start(
    'echo before; ${awaitFile('full')}; seq 60000; touch during; ${awaitFile('freed')}; seq 60001 120000',
    ${JSON.stringify(options)},
  )
  await printed(id, 'before')
  fill()
  touch('full')
  await made('during')
  free()
  touch('freed')
  const { detail } = await ended(id)`

describe.runIf(canMount)('when the disk is full', () => {
  test.for([
    ['a plain job', 'temporary', {}],
    ['a persistent job', 'temporary and state', { persist: true }],
  ])('for a while, the output of %s resumes after a stated gap', async ([, places, options]) => {
    const body = `${throughOutage(options)}; return [detail, jobs.peek(id).text, jobs.peek(id, undefined, { offset: 348901 }).text]`
    const [detail, text, after] = await onSmallDisk(places, body)
    expect(detail).toBe('exit code: 0')
    expect(text).toMatch(/^before\n[^]*\n\[bytes \d+ to \d+ are gone: ENOSPC.*\]\n$/)
    expect(after === numbers(60_001, 120_000)).toBe(true)
  })

  test.for([
    ['a plain job', {}],
    ['a persistent job', { persist: true }],
  ])('for a while under the state folder alone, %s loses nothing', async ([, options]) => {
    const body = `${throughOutage(options)}; await restart(); return jobs.peek(id).text`
    expect((await onSmallDisk('state', body)) === `before\n${numbers(1, 120_000)}`).toBe(true)
  })

  test('as a persistent job ends, its ending and its last lines still come', async () => {
    const body = `
      const id = start('echo before; ${awaitFile('full')}; seq 60000; exit 3', { persist: true })
      await printed(id, 'before')
      fill()
      touch('full')
      return [(await ended(id)).detail, jobs.peek(id).text]`
    const [detail, text] = await onSmallDisk('state', body)
    expect(detail).toBe('exit code: 3')
    expect(text).toMatch(/^before\n[^]*\n60000\n\[bytes \d+ to \d+ are gone: ENOSPC.*\]\n$/)
  })

  test('as a job ends, its record and its output are stored once there is room, unasked', async () => {
    const body = `
      const id = start('${awaitFile('full')}; seq 9000; exit 3')
      fill()
      touch('full')
      await ended(id)
      free()
      await until(() => fs.existsSync(disk + '/state/jobs/bash-1/output/0.log') && fs.statSync(disk + '/state/jobs/bash-1/output/0.log').size > 0)
      // What a host would find after a crash.
      fs.cpSync(disk + '/state', cwd + '/copy', { recursive: true })
      const { text, snapshot } = open(cwd + '/copy').peek(id)
      return [snapshot.detail, snapshot.reported, text]`
    expect(await onSmallDisk('state', body)).toEqual(['exit code: 3', true, numbers(1, 9000)])
  })

  test('a host starts, lists and stops live jobs, and refuses a new one because of the disk', async () => {
    const body = `
      const id = start('echo ready; sleep 60', { persist: true })
      await printed(id, 'ready')
      await jobs.dispose()
      fill()
      jobs = open()
      fill()
      const listed = jobs.list().map(({ status }) => status)
      jobs.kill(id)
      const { status } = await ended(id)
      fill()
      const refusal = await Promise.resolve('true').then(start).catch(({ message }) => message)
      free()
      return [listed, status, refusal, (await ended(start('true'))).detail]`
    expect(await onSmallDisk('state', body)).toEqual([
      ['running'],
      'killed',
      expect.stringMatching(/not started.*the disk that holds \S+ is full/),
      'exit code: 0',
    ])
  })

  test('a server names the disk as it starts, and the command line still lists and stops jobs', async () => {
    const body = `
      await printed(start('echo ready; sleep 60', { persist: true }), 'ready')
      await jobs.dispose()
      const serve = () => cli('mcp', '--state', disk + '/state')
      serve()
      const steps = [serve, () => cli('ps'), () => cli('kill', 'bash-1')]
      return steps.map((step) => (fill(), step())).map(({ status, stdout, stderr }) => status + ' ' + stdout + stderr)`
    expect(await onSmallDisk('state', body)).toEqual([
      expect.stringMatching(/^0 xstate-jobs: the disk that holds \S+ is full.*\n$/),
      expect.stringMatching(/^0 REF.*\n.*bash-1 .* running .*\n$/),
      expect.stringMatching(/^0 \S+bash-1 killed/),
    ])
  })

  test('a folder that has no room reserved is refused because of the disk, and opens once there is room', async () => {
    const body = `
      await ended(start('true'))
      await jobs.dispose()
      fs.rmSync(disk + '/state/jobs.reserve', { force: true })
      fill()
      const refusals = ['/state', '/new'].map((name) => cli('mcp', '--state', disk + name).stderr)
      free()
      return [...refusals, open().list().length]`
    const refusal = expect.stringMatching(/^xstate-jobs: cannot use .*: the disk that holds \S+ is full\n$/)
    expect(await onSmallDisk('state', body)).toEqual([refusal, refusal, 1])
  })

  test('after SIGKILL, the next host has the running job, and does not tell a told ending again', async () => {
    const first = `
      await printed(start('echo ready; sleep 60', { persist: true }), 'ready')
      const ids = [{}, { persist: true }].map((more) => start('${awaitFile('full')}; exit 3', more))
      const chatty = start('${awaitFile('full')}; seq 9000')
      fill()
      touch('full')
      await ended(chatty)
      // Each read moves a cursor, which is a write of the record.
      for (let reads = 0; reads < 200; reads++) fill(), jobs.read(chatty, undefined, { maxBytes: 100 })
      for (const id of ids) console.log((await ended(id)).detail)`
    const body = `
      await jobs.dispose()
      const told = killedAfter(${JSON.stringify(first)})
      fill()
      jobs = open()
      const found = jobs.list().map(({ status, detail, reported }) => [detail ?? status, reported])
      if (found.length > 0) jobs.kill('bash-1'), await ended('bash-1')
      return [told, ...found]`
    expect(await onSmallDisk('state', body)).toEqual([
      'exit code: 3\nexit code: 3\n',
      ['running', false],
      ['exit code: 3', true],
      ['exit code: 3', true],
      ['exit code: 0', true],
    ])
  })

  test.for([
    ['in the temporary folder', 'temporary', ''],
    ['that an earlier host stored', 'state', 'await restart()'],
  ])('an old log %s gives way to a new one', async ([, places, restart]) => {
    const body = `
      await ended(start('seq 300000'))
      ${restart}
      fill()
      await ended(start('seq 60000; echo FAIL; seq 60000'))
      ${restart}
      return [jobs.peek('bash-1').text, await jobs.filter('bash-2', 'FAIL')]`
    const [old, search] = await onSmallDisk(places, body)
    expect(old).toMatch(/^1\n[^]*\n300000\n\[bytes .* are gone: removed to make room on a full disk\]\n$/)
    expect(search).toMatchObject({ lines: [{ text: 'FAIL' }], droppedBytes: 0 })
  })

  test('an old log gives way to a keeper', async () => {
    const body = `
      await ended(start('seq 300000'))
      const id = start('echo before; ${awaitFile('full')}; seq 60000; ${awaitFile('end')}', { persist: true })
      await printed(id, 'before')
      fill()
      touch('full')
      await printed(id, '^60000')
      touch('end')
      await ended(id)
      return jobs.peek(id).text`
    expect((await onSmallDisk('state', body)) === `before\n${numbers(1, 60_000)}`).toBe(true)
  })
})
