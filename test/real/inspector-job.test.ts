import { expect, test } from 'vitest'
import { eventually, processesIn } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { inspected, textsOf } from './support/inspected.js'

const open = useBrowser()
const attributes = (page, selector, name) =>
  eventually(() =>
    page.locator(selector).evaluateAll((all, name) => all.map((one) => one.getAttribute(name)), name),
  )

test('Stop ends the process, lights the path taken, and tells the owner that a person did it', async () => {
  const { url, jobs, owner, cwd, shell } = await inspected()
  const told = []
  jobs.openNotices(owner, { wake: (batch) => told.push(...batch) })
  const id = shell('echo ready; sleep 600')
  const { page } = await open(url)
  await textsOf(page, '#output').toEqual(['ready\n'])
  await attributes(page, '#chart .current', 'data-status').toEqual(['running'])

  await page.getByRole('button', { name: 'Stop' }).click()
  await textsOf(page, '#steps code').toEqual(['xstate.init', 'stop', 'work.killed'])
  await attributes(page, '#chart .current', 'data-status').toEqual(['killed'])
  await attributes(page, '#chart .taken[data-step]', 'data-step').toEqual([
    'xstate.init',
    'running stop',
    'stopping work.killed',
  ])
  await textsOf(page, '#stop').toEqual([])
  await eventually(() => told).toMatchObject([{ id, detail: expect.stringContaining('stopped by a person') }])
  await eventually(() => processesIn(cwd)).toEqual([])
  expect(jobs.read(id, owner).text).toBe('ready\n')
})

test('a stop that fails says why, and can be tried again', async () => {
  const { url, jobs, owner } = await inspected({ onWarning() {} })
  let end,
    tries = 0
  const done = new Promise((resolve) => (end = resolve))
  const cancel = () => {
    if (++tries === 1) throw new Error('the remote is busy')
    end({ status: 'killed' })
  }
  jobs.start({ kind: 'remote', label: 'deploy', owner, run: () => ({ cancel, done }) })
  const { page } = await open(url)

  await page.click('#stop')
  await textsOf(page, '#stop-error').toEqual([
    expect.stringMatching(/Could not stop remote-1.*remote is busy/),
  ])
  await page.click('#stop')
  await textsOf(page, '#job-status, #stop-error').toEqual(['killed'])
})

test('output is followed as it arrives, and holds still for a person who has scrolled back', async () => {
  const { url, jobs, owner, shell } = await inspected()
  const id = shell('while read range; do seq $range; done', { stdin: true })
  const { page } = await open(url)
  const output = page.locator('#output')
  const belowPx = () =>
    output.evaluate((box) => Math.round(box.scrollHeight - box.scrollTop - box.clientHeight))
  await attributes(page, '#output', 'data-empty').toEqual(['No output yet.'])
  jobs.input(id, '1 500\n', owner)
  await textsOf(page, '#output').toEqual([expect.stringMatching(/\n500\n$/)])
  expect(await belowPx()).toBeLessThan(2)

  await output.evaluate((box) => (box.scrollTop = 0))
  await textsOf(page, '#follow').toHaveLength(1)
  const arrived = page.waitForResponse(
    async (answer) => answer.status() === 200 && (await answer.text()).includes('n9000\\n'),
  )
  jobs.input(id, '501 9000\n', owner, { close: true })
  await arrived
  await textsOf(page, '#job-status').toEqual(['completed'])
  expect(await output.evaluate((box) => [box.scrollTop, box.textContent.slice(0, 4)])).toEqual([0, '1\n2\n'])

  await page.getByRole('button', { name: 'Jump to the end' }).click()
  await textsOf(page, '#output').toEqual([expect.stringMatching(/\n9000\n$/)])
  await textsOf(page, '#output-note, #follow').toEqual(['Earlier output is not shown'])
  expect(await belowPx()).toBeLessThan(2)
})

test('labels, owners, details and output are shown as text', async () => {
  const { url, jobs, fake } = await inspected()
  const markup = '<b class="made">&amp; "bold"</b>'
  const job = fake({ label: markup, owner: jobs.createOwner(markup) })
  job.write(markup)
  await job.settle({ detail: markup })

  const { page } = await open(url)
  await textsOf(page, '.owner strong, .row .label, .row .detail, #job-label, #job-detail, #output').toEqual(
    Array(6).fill(markup),
  )
  expect(await page.locator('.made').count()).toBe(0)
})
