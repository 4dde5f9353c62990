import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { createFakeJob } from 'xstate-jobs/testing'
import { background, person } from '../adapters/hosts/cli/person.js'
import { eventually, runHost } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { inspected, inspectedProgram, rowOf, textsOf } from './support/inspected.js'

const open = useBrowser()

/** A workflow with one job of its own. */
function startFamily({ jobs, owner }) {
  const parent = createFakeJob({ kind: 'workflow', label: 'review', owner })
  const child = createFakeJob({ kind: 'subagent', label: 'read payment.ts' })
  jobs.start({
    ...parent,
    run(stored, self) {
      self.jobs.start({ ...child, owner: self.jobs.createOwner('inner') })
      return parent.run(stored)
    },
  })
  return { parent, child }
}

async function openUi(me) {
  let printed = ''
  me.run('ui').stdout.on('data', (chunk) => (printed += chunk))
  await eventually(() => printed).toMatch(/http:\S+\n/)
  return (await open(/http:\S+/.exec(printed)[0])).page
}

/** How many rows that match lie wholly in the list's frame and in the window. */
const countInView = (page, selector) =>
  eventually(() =>
    page.locator(selector).evaluateAll((rows) => {
      const frame = document.querySelector('#jobs').getBoundingClientRect()
      const [top, bottom] = [Math.max(frame.top, 0), Math.min(frame.bottom, innerHeight)]
      const boxes = rows.map((row) => row.getBoundingClientRect())
      return boxes.filter((box) => box.top >= top - 1 && box.bottom <= bottom + 1).length
    }),
  )

test('Enter in the filter chooses the job that matches, so Stop spares the job above it', async () => {
  const host = await inspected()
  const { parent, child } = startFamily(host)
  const { page } = await open(host.url)
  await textsOf(page, '#job-label').toEqual(['review'])
  await page.fill('#filter', 'payment')
  for (const key of ['Enter', 'Tab', 'Enter']) await page.keyboard.press(key)
  await eventually(() => [parent.cancels, child.cancels]).toEqual([[], ['stopped by a person']])

  await page.goto('about:blank')
  await page.goto(`${host.url}#filter=payment`)
  await textsOf(page, '#job-label').toEqual(['read payment.ts'])
})

test("an owner's slots are counted against its own limit, if it has one", async () => {
  const { url, jobs, fake } = await inspected()
  const owner = jobs.createOwner('busy', { maxConcurrentJobs: 25 })
  for (let count = 0; count < 12; count++) fake({ owner })
  fake({ owner: jobs.createOwner('boundless', { maxConcurrentJobs: Number.MAX_SAFE_INTEGER }) })
  const { page } = await open(url)
  await textsOf(page, '.owner strong, .slots').toEqual(['busy', '12 of 25 slots', 'boundless'])
})

test("a filter by an owner keeps its jobs' own jobs, and no fold hides a match", async () => {
  const host = await inspected()
  startFamily(host)
  host.fake({ label: 'other', owner: host.jobs.createOwner('chat-2') })
  const { page } = await open(host.url)
  await page.fill('#filter', 'chat-1')
  await textsOf(page, '.label').toEqual(['review', 'read payment.ts'])

  await page.fill('#filter', '')
  await page.locator('.owner .fold').first().click()
  await textsOf(page, '.label, .inside').toEqual(['2 inside', 'other'])
  await page.fill('#filter', 'payment')
  await textsOf(page, '.label').toEqual(['review', 'read payment.ts'])
  await page.click('.owner .fold')
  await textsOf(page, '.label, .inside').toEqual(['1 matching inside'])
  await page.fill('#filter', '')
  await textsOf(page, '.label, .inside').toEqual(['2 inside', 'other'])
})

test('a job that exited non-zero or timed out is found by the usual words, and counted when folded', async () => {
  const { url, jobs, owner, shell, fake } = await inspected()
  const ids = [shell('exit 2'), shell('sleep 600', { timeoutMs: 1 }), shell('true'), shell('sleep 601')]
  jobs.kill(ids[3], owner)
  await Promise.all(ids.map((id) => jobs.wait(id, 20_000, owner)))
  await fake().settle({ status: 'failed' })
  const { page } = await open(url)
  await page.click('.owner .fold')
  await textsOf(page, '.faults').toEqual(['3 went wrong'])
  for (const [typed, found] of [
    ['failed', ['bash-5', 'bash-2', 'bash-1']],
    ['non-zero', ['bash-1']],
    ['Timeout', ['bash-2']],
    ['exit nonzero', ['bash-1']],
    ['timed out', ['bash-2']],
  ]) {
    await page.fill('#filter', typed)
    await textsOf(page, '.row .id').toEqual(found)
  }
})

test('the chosen row comes back into view, and the keys go on from where it was', async () => {
  const { url, fake } = await inspected({ maxConcurrentJobsPerOwner: 100 })
  for (let n = 1; n <= 100; n++) fake({ label: `part ${n}` })
  const { page } = await open(url)
  await page.fill('#filter', 'bash-30')
  await page.keyboard.press('Enter')
  await textsOf(page, '#job-id').toEqual(['bash-30'])
  await page.fill('#filter', '')
  await countInView(page, '[aria-selected=true]').toBe(1)
  await page.fill('#filter', 'bash-99')
  await page.getByRole('button', { name: 'Show it' }).click()
  await countInView(page, '[aria-selected=true]').toBe(1)

  await page.getByLabel('Live only').check()
  for (const [key, stopped, next] of [
    ['ArrowDown', 'bash-30', 'bash-29'],
    ['ArrowUp', 'bash-29', 'bash-31'],
  ]) {
    await page.click('#stop')
    await eventually(() => rowOf(page, stopped).count()).toBe(0)
    await page.keyboard.press(key)
    await textsOf(page, '#job-id').toEqual([next])
  }
  for (const control of ['#live-only', '#range', '#stop']) {
    await page.press(control, '/')
    expect(await page.evaluate(() => document.activeElement.id)).toBe('filter')
  }
})

test('"Live only" keeps the jobs of a paused host, and drops those of a host that was killed', async () => {
  const { url, child } = await inspectedProgram(`shell('sleep 600'); await line()`)
  const { page } = await open(`${url}#live=1`)
  await textsOf(page, '.words').toEqual(['running'])
  child.kill('SIGSTOP')
  onTestFinished(() => void child.kill('SIGCONT'))
  await textsOf(page, '.words').toEqual(['last seen running'])
  child.kill('SIGKILL')
  await textsOf(page, '.words').toEqual([])
})

test('a job that was lost in a restart has no duration, since nobody saw it end', async () => {
  const me = person()
  const agent = await me.agent('--state', join(me.home, 'state'))
  await background(agent, 'sleep 600')
  agent.child.kill('SIGKILL')
  await agent.exited
  const page = await openUi(me)
  await textsOf(page, '.detail, .row .duration, #job-facts').toEqual([
    'lost in a restart',
    '—',
    expect.stringContaining('when it ended is not known'),
  ])
})

test('a failed job outlasts any number of foreground commands', async () => {
  const { url, jobs, owner, fake } = await inspected()
  await fake({ label: 'deploy' }).settle({ status: 'failed' })
  for (let count = 0; count < 2100; count++) {
    const call = createFakeJob({ owner })
    await Promise.all([jobs.runInForeground(call), call.settle()])
  }
  const { page } = await open(url)
  await textsOf(page, '.label, .words').toEqual(['deploy', 'failed'])
})

test('ui has every shareJobs() of a process, and each private job has the REF that ps gives it', async () => {
  const me = person()
  const program = runHost(
    `import { createActor } from 'xstate'
    import { fromJob } from 'xstate-jobs'
    import { shareJobs } from 'xstate-jobs/inspector'
    import { shellJob } from 'xstate-jobs/shell'
    const [shop, blog] = [await shareJobs({ project: '/shop' }), await shareJobs({ project: '/blog' })]
    const logic = fromJob(({ input }) => shellJob({ command: 'sleep 60' + input }))
    for (const [input, { inspect }] of [shop, shop, blog].entries()) createActor(logic, { input, inspect }).start()
    console.log('started')`,
    { env: me.env },
  )
  await program.printed(/started/)
  const [page, listed] = await Promise.all([openUi(me), me.ps()])
  await textsOf(page, '.host strong').toEqual(expect.arrayContaining(['shop', 'blog']))
  expect(new Set(listed.map(({ ref }) => ref)).size).toBe(3)
  for (const { label, ref } of listed) {
    await rowOf(page, label).click()
    await eventually(async () => (await page.textContent('#job-facts')).split(' · ').at(-1)).toBe(ref)
  }
})

test('under ui, the commands of a plain run share one owner and its slots', async () => {
  const me = person()
  void me.run('run', '-c', '2', 'true', 'sleep 600', 'sleep 601')
  const page = await openUi(me)
  await textsOf(page, '.label').toHaveLength(3)
  await textsOf(page, '.owner strong, .slots').toEqual(['run', '2 of 2 slots'])
})

test('every window has the time axis, and a phone on its side has the list beside the chosen job', async () => {
  const { url, fake } = await inspected()
  for (let count = 0; count < 10; count++) fake()
  const { page } = await open(url)
  for (const [width, height] of [
    [1280, 720],
    [960, 720],
    [390, 844],
    [844, 390],
    [667, 375],
  ]) {
    await page.setViewportSize({ width, height })
    await textsOf(page, '#axis-to').toEqual(['now'])
    await countInView(page, '.row').toBeGreaterThanOrEqual(4)
    const stop = await page.locator('#stop').boundingBox()
    expect([stop.x + stop.width < width, stop.y + stop.height < height]).toEqual([true, true])
  }
})
