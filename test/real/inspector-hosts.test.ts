import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { background, person } from '../adapters/hosts/cli/person.js'
import { eventually, processesIn } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { textsOf } from './support/inspected.js'

const open = useBrowser()

async function addressIn(stream) {
  let printed = ''
  stream.on('data', (chunk) => (printed += chunk))
  await eventually(() => printed).toMatch(/http:\S+\n/)
  return /http:\S+/.exec(printed)[0]
}

function project({ home }, name) {
  mkdirSync(join(home, name))
  return join(home, name)
}

test('the address that run --inspect prints opens the page, which can stop the command and hears of it', async () => {
  const me = person()
  const run = me.run('run', '--inspect', 'echo ready; sleep 600')
  const { page } = await open(await addressIn(run.stderr))
  await textsOf(page, '#job-status, #output').toEqual(['running', 'ready\n'])
  await page.click('#stop')
  expect((await run).stdout).toContain('stopped by a person')
  await textsOf(page, '#connection, #job-status').toEqual(['Ended', 'killed'])
  expect(processesIn(me.home)).toEqual([])
})

test('ui shows hosts as they come and go, and a frozen one holds up no other', async () => {
  const me = person()
  const { page } = await open(await addressIn(me.run('ui').stdout))
  await textsOf(page, '#empty h2, #viewer-offer').toEqual(['No jobs yet'])
  const shop = await me.agent('--cwd', project(me, 'shop'))
  await background(shop, 'sleep 600')
  await textsOf(page, '.host strong, .words').toEqual(['shop', 'running'])

  shop.child.kill('SIGSTOP')
  onTestFinished(() => void shop.child.kill('SIGCONT'))
  const blog = me.run('run', 'echo ready; sleep 601', { cwd: project(me, 'blog') })
  await page.getByRole('treeitem', { name: 'sleep 601' }).click()
  await textsOf(page, '#output').toEqual(['ready\n'])
  await page.click('#stop')
  await blog
  await textsOf(page, '.about, .words').toEqual([
    expect.stringContaining('not answering'),
    'last seen running',
    expect.stringContaining('ended'),
    'killed',
  ])
  shop.child.kill('SIGCONT')
  await textsOf(page, '.words, #output').toEqual(['running', 'killed', 'ready\n'])
})

test('under ui, a persistent job stays one row and stays chosen as its hosts die and come, and is stopped with none', async () => {
  const me = person()
  const flags = ['--cwd', project(me, 'shop'), '--state', join(me.home, 'state')]
  const first = await me.agent(...flags)
  await background(first, 'echo serving; sleep 600', { persist: true })
  const { page } = await open(await addressIn(me.run('ui').stdout))
  const isWith = (about) =>
    textsOf(page, '.about, .words, #job-status, #output').toEqual([about, 'running', 'running', 'serving\n'])
  await isWith(`pid ${first.child.pid}`)
  first.child.kill('SIGKILL')
  await isWith('stored, with no host')
  const second = await me.agent(...flags)
  await isWith(`pid ${second.child.pid}`)
  second.child.stdin.end()
  await isWith('stored, with no host')

  await page.click('#stop')
  await textsOf(page, '.words').toEqual(['killed'])
  await eventually(() => processesIn(join(me.home, 'shop'))).toEqual([])
})
