import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { createMachine } from 'xstate'
import { eventually, processesIn, root, scratchDirectory } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { inspected, rowOf, textsOf } from './support/inspected.js'

const open = useBrowser()

test('jobs appear live under their owners, with status, label, detail and used slots', async () => {
  const { url, jobs, owner, shell } = await inspected({ maxConcurrentJobsPerOwner: 2 })
  const { page, requests } = await open(url)
  await textsOf(page, '#empty h2').toEqual(['No jobs yet'])

  const id = shell('read line; exit 3', { stdin: true })
  shell('sleep 600')
  shell('sleep 601', { owner: undefined })
  await textsOf(page, '.owner strong, .slots').toEqual(['chat-1', '2 of 2 slots', 'Unowned', '1 of 2 slots'])
  await textsOf(page, '[aria-label="chat-1"] .label').toEqual(['sleep 600', 'read line; exit 3'])
  expect(await page.title()).toBe('(3) xstate-jobs')

  jobs.input(id, '\n', owner)
  await textsOf(rowOf(page, id), '.status, .detail').toEqual(['completed', 'exit code: 3'])
  await textsOf(page, '.slots').toEqual(['1 of 2 slots', '1 of 2 slots'])
  await textsOf(page, '#counts .status').toEqual(['2 running', '1 completed'])
  await textsOf(page, '#empty').toEqual([])
  expect(requests.filter((address) => !address.startsWith(url))).toEqual([])
})

test('the address that run --inspect prints opens the page, which can stop the command', async () => {
  const cwd = scratchDirectory()
  const bin = join(root, 'dist/adapters/hosts/cli/bin.js')
  const run = execa(process.execPath, [bin, 'run', '--inspect', 'echo ready; sleep 600'], {
    cwd,
    reject: false,
  })
  onTestFinished(() => void run.kill())
  let printed = ''
  run.stderr.on('data', (chunk) => (printed += chunk))
  await eventually(() => printed).toMatch(/http:\S+\n/)

  const { page } = await open(/http:\S+/.exec(printed)[0])
  await textsOf(page, '#job-status, #output').toEqual(['running', 'ready\n'])
  await page.click('#stop')
  expect((await run).stdout + printed).toContain('stopped by a person')
  await textsOf(page, '#connection').toEqual(['Disconnected'])
  expect(processesIn(cwd)).toEqual([])
})

test('the timeline places each job by its start and its end', async () => {
  let now = 1_800_000_000_000
  const clock = {
    now: () => now,
    setTimeout: (run, ms) => setTimeout(() => run(), ms),
    clearTimeout: (timer) => clearTimeout(timer),
  }
  const { url, fake } = await inspected({ clock })
  const first = fake()
  now += 100_000
  const second = fake()
  now += 100_000
  await first.settle()
  now += 200_000
  await second.settle()

  const { page } = await open(url)
  await textsOf(page, '.row .duration').toEqual(['5m 00s', '3m 20s'])
  const quarters = (bars) =>
    bars.map((bar) =>
      [bar.offsetLeft, bar.offsetWidth].map((px) => Math.round((4 * px) / bar.parentElement.clientWidth)),
    )
  expect(await page.locator('.bar').evaluateAll(quarters)).toEqual([
    [1, 3],
    [0, 2],
  ])

  // The range fits whatever the filter leaves.
  await page.getByLabel('Filter').fill('bash-2')
  expect(await page.locator('.bar:visible').evaluateAll(quarters)).toEqual([[0, 4]])
})

test('the keyboard alone can filter, choose and stop, and its place is always shown', async () => {
  const { url, shell } = await inspected()
  for (const label of ['build web', 'test API', 'test web']) shell('sleep 600', { label })
  const { page } = await open(url)
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key)
  }
  const outlined = (selector) => page.locator(selector).evaluate((one) => getComputedStyle(one).outlineStyle)
  await textsOf(page, '#job-label').toEqual(['test web'])
  await press('End')
  await textsOf(page, '#job-label').toEqual(['build web'])

  await press('/')
  await page.keyboard.type(' api  TEST')
  await textsOf(page, '.row .label').toEqual(['test API'])
  await press('Enter')
  expect(await outlined('[aria-selected=true]')).toBe('solid')
  await press('Tab')
  expect(await outlined('#stop')).toBe('solid')
  await press('Enter')
  await textsOf(page, '#job-status').toEqual(['killed'])
  expect(await outlined('[aria-selected=true]')).toBe('solid')

  await page.getByLabel('Live only').press('Space')
  await textsOf(page, '.row').toEqual([])
  await page.getByRole('button', { name: 'Show all' }).press('Enter')
  await textsOf(page, '.row .status').toEqual(['running', 'killed', 'running'])
})

test('neither a new job nor a reload changes the chosen one', async () => {
  const { url, fake } = await inspected()
  for (const label of ['first', 'second']) fake({ label })
  const { page } = await open(url)
  await page.getByRole('option', { name: 'first' }).click()
  fake({ label: 'third' })
  await textsOf(page, '.row').toHaveLength(3)
  await textsOf(page, '#job-label').toEqual(['first'])
  await page.reload()
  await textsOf(page, '#job-label').toEqual(['first'])
})

test('a page that loses its program says so, keeps what it saw, and catches up', async () => {
  const { url, fake } = await inspected()
  const job = fake({ label: 'work' })
  const { page } = await open(url)
  await textsOf(page, '#connection, #job-label').toEqual(['Live', 'work'])

  await page.context().setOffline(true)
  await textsOf(page, '#connection, #disconnected strong, #job-label').toEqual([
    'Disconnected',
    'The program is not answering.',
    'work',
  ])
  expect(await page.isDisabled('#stop')).toBe(true)
  job.write('meanwhile')
  await job.settle()

  await page.context().setOffline(false)
  await textsOf(page, '#connection, #disconnected, #job-status, #output').toEqual([
    'Live',
    'completed',
    'meanwhile',
  ])
})

test('with 1,000 jobs, a change touches one row, and jobs that the host drops go', async () => {
  const { url, jobs, fake } = await inspected({ onWarning() {} })
  const owner = jobs.createOwner('early')
  for (let count = 0; count < 999; count++) await fake({ owner }).settle()
  const last = fake()
  const { page } = await open(url)
  await eventually(() => page.locator('.row').count()).toBe(1000)
  await page.evaluate(() => {
    const touched = (window.touched = new Set())
    const note = ({ target }) => touched.add(target.closest('.row') ?? target.id)
    const options = { subtree: true, childList: true, attributes: true }
    const observer = new MutationObserver((changes) => changes.forEach(note))
    for (const row of document.querySelectorAll('.row')) observer.observe(row, options)
    window.rows = [...document.querySelectorAll('.row')]
  })
  await last.settle()
  await textsOf(page, '#counts .status').toEqual(['1,000 completed'])
  expect(
    await page.evaluate(() => [window.touched.size, window.rows.every((row) => row.isConnected)]),
  ).toEqual([1, true])

  for (let count = 0; count < 2000; count++) await fake().settle()
  await eventually(() => page.locator('.owner strong').allTextContents()).toEqual(['chat-1'])
  await eventually(() => page.locator('.row').count()).toBe(2000)
  expect(await page.locator('[aria-selected=true]').count()).toBe(1)
})

test('each chart downloads as JSON that makes a machine', async () => {
  const { page } = await open((await inspected()).url)
  for (const name of ['job', 'owner', 'registry', 'notices']) {
    const [download] = await Promise.all([
      page.waitForEvent('download'),
      page.getByRole('link', { name }).click(),
    ])
    expect(createMachine(JSON.parse(readFileSync(await download.path(), 'utf8'))).id).toBe(name)
  }
})
