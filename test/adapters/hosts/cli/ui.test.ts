import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { eventually } from '../../../support/processes.js'
import { address } from '../inspector/viewer.js'
import { printed } from './cli.js'
import { background, person } from './person.js'

test('ui prints its address, leads to each host by a path of its own, and exits 0 on a signal', async () => {
  const me = person()
  const [agent, ui] = [await me.agent(), me.run('ui')]
  await background(agent, 'read line; echo "got $line"', { stdin: true })
  const [url] = await printed(ui, address)
  const get = async (path) => (await fetch(url + path)).json()
  await eventually(async () => (await get('hosts')).hosts).toMatchObject([{ pid: agent.child.pid }])
  const [{ path }] = (await get('hosts')).hosts
  const [{ key }] = (await get(`${path}jobs`)).jobs
  const type = (body, headers) => fetch(`${url}${path}input?job=${key}`, { method: 'POST', body, headers })
  expect((await type('foreign\n', { origin: 'http://example.test' })).status).toBe(403)
  expect((await type('ours\n')).status).toBe(204)
  await eventually(async () => (await get(`${path}log?job=${key}`)).text).toBe('got ours\n')

  const second = await me.run('ui', '--port', new URL(url).port)
  expect(second).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/cannot listen on port.*choose another/),
  })
  ui.kill('SIGINT')
  expect(await ui).toMatchObject({ exitCode: 0, stdout: url, stderr: '' })
})

test('a host that is frozen when ui starts is named, and is shown once it goes on', async () => {
  const me = person()
  const { child } = await me.agent()
  child.kill('SIGSTOP')
  onTestFinished(() => void child.kill('SIGCONT'))
  const [url] = await printed(me.run('ui'), address)
  const news = async () => (await fetch(`${url}hosts`)).json()
  await eventually(news).toMatchObject({
    hosts: [],
    problems: [expect.stringContaining(`pid ${child.pid} does not answer`)],
  })
  child.kill('SIGCONT')
  await eventually(news).toMatchObject({ hosts: [{ pid: child.pid }], problems: [] })
})

test('a port that is none is refused', async () => {
  expect(await person().run('ui', '--port', '70000')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('0 to 65535'),
  })
})

test.runIf(process.platform === 'linux').each([[[]], [['--no-open']]])(
  'on a terminal, ui %j gives the browser an address that works once, unless it is told not to',
  async (flags) => {
    const me = person()
    const [browser, opened] = [join(me.home, 'browser'), join(me.home, 'opened')]
    writeFileSync(browser, `#!/bin/sh\necho "$1" >${opened}.new; mv ${opened}.new ${opened}\n`, {
      mode: 0o755,
    })
    me.env.BROWSER = browser
    const terminal = me.inTerminal('ui', ...flags)
    await terminal.shows('until Ctrl-C')
    let ledTo
    if (flags.length === 0) {
      await eventually(() => existsSync(opened)).toBe(true)
      const ticket = readFileSync(opened, 'utf8').trim()
      ledTo = (await fetch(ticket)).url
      expect((await fetch(ticket)).status).toBe(403)
    }
    terminal.type('\x03')
    const [url] = address.exec(await terminal.closed)
    expect([ledTo, existsSync(opened)]).toEqual(flags.length === 0 ? [url, true] : [undefined, false])
  },
)
