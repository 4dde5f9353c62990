import { readFileSync } from 'node:fs'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { agentMachine } from '../../machines/agent/agent-machine.js'
import { host, outliving } from '../actors/registry/store-support.js'
import { eventually, processesIn } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { attributesOf, inspected, rowOf, textsOf } from './support/inspected.js'

const open = useBrowser()
const tall = { viewport: { width: 1360, height: 900 } }
const clockTime = (at) => new Date(at).toTimeString().slice(0, 8)

/** Moves this process's date, and with it the host's. */
function useDate(start) {
  vi.setSystemTime(start)
  onTestFinished(() => void vi.useRealTimers())
  return (ms) => vi.setSystemTime(Date.now() + ms)
}

test('jobs appear live under their owners, with their status and the used slots', async () => {
  const { url, jobs, owner, shell } = await inspected({ maxConcurrentJobsPerOwner: 2 })
  const { page, requests } = await open(url)
  await textsOf(page, '#empty h2').toEqual(['No jobs yet'])

  const id = shell('read line; exit 3', { stdin: true })
  shell('sleep 600')
  shell('sleep 601', { owner: undefined })
  await textsOf(page, '.owner strong, .slots').toEqual(['chat-1', '2 of 2 slots', 'Unowned', '1 of 2 slots'])
  await textsOf(page, '.label').toEqual(['sleep 600', 'read line; exit 3', 'sleep 601'])
  expect(await page.title()).toBe('(3) xstate-jobs')

  jobs.input(id, '\n', owner)
  await textsOf(rowOf(page, id), '.words').toEqual(['exit 3'])
  await textsOf(page, '.slots').toEqual(['1 of 2 slots', '1 of 2 slots'])
  await textsOf(page, '#counts button, #empty').toEqual(['2 running', '1 exited non-zero'])
  expect(requests.filter((address) => !address.startsWith(url))).toEqual([])
})

test("a job's own jobs lie below it and fold away, and a foreground command shows while it runs", async () => {
  const { url, jobs, owner } = await inspected()
  const [parent, child, call] = ['workflow', 'agent', 'call'].map((label) => createFakeJob({ label, owner }))
  jobs.start({
    ...parent,
    run(stored, self) {
      self.jobs.start({ ...child, owner: self.jobs.createOwner('inner') })
      return parent.run(stored)
    },
  })
  const { page } = await open(url)
  await textsOf(page, '.label').toEqual(['workflow', 'agent'])
  const called = jobs.runInForeground(call, { promoteAfterMs: 600_000 })
  await textsOf(page, '.label').toEqual(['call', 'workflow', 'agent'])
  await attributesOf(page, '[role=treeitem]', 'aria-level').toEqual(['1', '2', '3', '3', '4'])

  await call.settle()
  await called
  await child.settle({ status: 'failed' })
  await page.keyboard.press('ArrowLeft')
  await textsOf(page, '.label, .inside, .faults').toEqual(['workflow', '1 inside', '1 went wrong'])
  await page.keyboard.press('ArrowRight')
  await textsOf(page, '.label').toEqual(['workflow', 'agent'])
})

test('Stop ends the process, lights the path taken, and tells the owner that a person did it', async () => {
  const { url, jobs, owner, cwd, shell } = await inspected()
  const told = []
  jobs.openNotices(owner, { wake: (batch) => told.push(...batch) })
  const id = shell('echo ready; sleep 600')
  const { page } = await open(url, tall)
  await textsOf(page, '#output').toEqual(['ready\n'])
  await attributesOf(page, '#chart .current', 'data-state').toEqual(['running', 'background'])

  await page.getByRole('button', { name: 'Stop', exact: true }).click()
  await textsOf(page, '#steps code').toEqual(['xstate.init', 'cancelled', 'work.killed'])
  await attributesOf(page, '#chart .current', 'data-state').toEqual(['killed'])
  await attributesOf(page, '#chart .leaf', 'data-state').toEqual([
    'background',
    'cancelling',
    'completed',
    'killed',
    'failed',
  ])
  await attributesOf(page, '#chart .taken[data-arrow]', 'data-arrow').toEqual([
    'job.running start → job.running.background',
    'job.running → job.stopping',
    'job.stopping.cancelling → job.killed',
    'job.stopping start → job.stopping.cancelling',
    'job start → job.running',
  ])
  await page.click('#charts .enlarge')
  await attributesOf(page, '#chart .leaf', 'data-state').toContain('finishing')
  await attributesOf(page, '#chart .taken[data-arrow]', 'data-arrow').toEqual([
    'job.running start → job.running.background',
    'job.running → job.stopping',
    'job.stopping.cancelling → job.killed',
    'job.stopping start → job.stopping.cancelling',
    'job start → job.running',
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
  await textsOf(page, '#stop-report').toEqual([
    expect.stringMatching(/Could not stop remote-1.*remote is busy/),
  ])
  await page.click('#stop')
  await textsOf(page, '#job-status, #stop-report').toEqual(['killed'])
})

test('an embedded job is headed by its machine and state, and every chart above it is shown live', async () => {
  const { url, inspector, jobs } = await inspected()
  const work = createFakeJob()
  const build = { invoke: { src: fromJob(() => work, { registry: jobs }), onDone: 'ship' } }
  const release = createMachine({
    id: 'release',
    initial: 'checks',
    on: { abort: '.aborted' },
    states: {
      checks: { initial: 'build', states: { build, ship: { after: { 600_000: 'build' } } } },
      aborted: {},
    },
  })
  const actor = createActor(release, { inspect: inspector.inspect }).start()
  onTestFinished(() => void actor.stop())
  const { page } = await open(url, tall)
  await textsOf(page, '.owner strong').toEqual(['release › checks.build'])
  await textsOf(page, '#actors button').toEqual(['release', 'registry', 'owner', 'job'])
  const shows = async (name, ...states) => {
    if (name) await page.locator('#actors').getByRole('button', { name }).click()
    await attributesOf(page, '#chart .current', 'data-state').toEqual(states)
  }
  await shows('registry', 'open')
  await shows('owner', 'current')
  await shows('release', 'release', 'checks', 'build')
  await work.settle()
  await shows(undefined, 'release', 'checks', 'ship')
  await textsOf(page, '#chart .taken[data-arrow] text').toEqual(['onDone'])
  await shows('owner', 'closed')

  const roomForOutput = () => page.locator('#log').evaluate((box) => box.clientHeight)
  const before = await roomForOutput()
  await page.getByText('Chart', { exact: true }).click()
  expect(await roomForOutput()).toBeGreaterThan(before + 150)
})

test("any actor's chart can be chosen, such as the agent's, with no job", async () => {
  const { url, inspector } = await inspected()
  const idle = createMachine({})
  const actors = Object.fromEntries(
    Object.keys(agentMachine.implementations.actors).map((name) => [name, idle]),
  )
  const agent = createActor(agentMachine.provide({ actors }), {
    input: {},
    inspect: inspector.inspect,
  }).start()
  onTestFinished(() => void agent.stop())
  const { page } = await open(url, tall)
  await page.click('.host')
  await page.getByLabel('All actors').selectOption({ label: 'agent' })
  await attributesOf(page, '#chart .current', 'data-state').toEqual(
    expect.arrayContaining(['open', 'turn', 'idle']),
  )
  await page.click('#charts .enlarge')
  expect(await page.locator('#chart').evaluate((box) => box.clientWidth)).toBeGreaterThan(1300)
})

test('the timeline places each job by its start and end, and "Last minute" hides what ended earlier', async () => {
  const pass = useDate(1_800_000_000_000)
  const { url, fake } = await inspected()
  const first = fake()
  pass(100_000)
  const second = fake()
  pass(100_000)
  await first.settle()
  pass(200_000)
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
  await page.getByLabel('Time range').selectOption('Last minute')
  await textsOf(page, '.row .id').toEqual(['bash-2'])
})

test("a promoted job, a restored one and one on a registry's own clock have the right times", async () => {
  const start = new Date().setHours(9, 0, 0, 0)
  const pass = useDate(start)
  const timers = []
  const clock = { now: () => 0, setTimeout: (run) => timers.push(run), clearTimeout() {} }
  const { url, inspector, jobs, owner } = await inspected({ clock, onWarning() {} })
  const work = outliving()
  const earlier = host(undefined, { producers: [work], clock: undefined })
  const ended = createFakeJob({ kind: 'ended', owner: earlier.owner })
  earlier.jobs.start(ended)
  earlier.jobs.start({ ...work.job, kind: 'kept', owner: earlier.owner })
  pass(60_000)
  await ended.settle()
  const slow = createFakeJob({ kind: 'slow', owner })
  const called = jobs.runInForeground(slow, { promoteAfterMs: 1000 })
  pass(60_000)
  await earlier.restart({ inspect: inspector.inspect })

  const { page } = await open(url)
  await page.locator('.row', { hasText: 'foreground' }).click()
  timers.splice(0).forEach((run) => run())
  await called
  pass(60_000)
  await slow.settle()
  await work.hold.settle()
  await textsOf(page, '#job-id, #job-duration').toEqual(['slow-1', '2m 00s'])
  for (const [id, startedAt, duration] of [
    ['slow-1', start + 60_000, '2m 00s'],
    ['kept-1', start, '3m 00s'],
    ['ended-1', start, '1m 00s'],
  ]) {
    await rowOf(page, id).click()
    await textsOf(page, '#job-duration, #job-facts').toEqual([
      duration,
      expect.stringContaining(clockTime(startedAt)),
    ])
  }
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
  await textsOf(page, '.row .words').toEqual(['running', 'killed', 'running'])
})

test('a page that loses its program says so, keeps what it saw, and catches up', async () => {
  const { url, fake } = await inspected()
  const job = fake({ label: 'work' })
  const { page } = await open(url)
  await page.addInitScript(() => {
    globalThis.WebSocket = class extends WebSocket {
      constructor(address) {
        super(address)
        globalThis.latestSocket = this
      }
    }
  })
  await page.reload()
  await textsOf(page, '#connection, #job-label').toEqual(['Live', 'work'])

  // Offline, a connection that is open only falls silent.
  await page.context().setOffline(true)
  await textsOf(page, '#connection, #job-label').toEqual(['Not answering', 'work'])
  await page.evaluate(() => globalThis.latestSocket.dispatchEvent(new CloseEvent('close')))
  await textsOf(page, '#connection, #job-label').toEqual(['Disconnected', 'work'])
  job.write('meanwhile')
  await job.settle()
  await page.context().setOffline(false)
  await textsOf(page, '#connection, #banner, #job-status, #output').toEqual([
    'Live',
    'completed',
    'meanwhile',
  ])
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
