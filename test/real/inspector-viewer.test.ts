import { expect, test } from 'vitest'
import { eventually } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { inspected, textsOf } from './support/inspected.js'
import { standInViewer } from './support/stand-in-viewer.js'

const open = useBrowser()

test('the viewer is loaded only when asked for, and never learns the token, a command or output', async () => {
  const viewer = await standInViewer()
  const { url, jobs, owner, shell } = await inspected({ viewerUrl: viewer.url })
  const { page } = await open(url)
  await textsOf(page, '#viewer-host').toEqual([new URL(viewer.url).host])
  expect(viewer.requests).toEqual([])

  const { frame, received } = await connect(page)
  const id = shell('echo private-command $PRIVATE', { env: { PRIVATE: 'private-value' } })
  await jobs.wait(id, 10_000, owner)
  await eventually(async () => statesOf(await received(), id)).toEqual([
    { running: 'background' },
    'completed',
  ])

  const learned = JSON.stringify([
    await received(),
    viewer.requests,
    await frame.evaluate(() => document.referrer),
  ])
  expect(learned).not.toMatch(/private/i)
  expect(learned).not.toContain(new URL(url).pathname.replaceAll('/', ''))
})

test('a late viewer gets every live actor with its chart, and so does one that is opened again', async () => {
  const viewer = await standInViewer()
  const { url, shell, fake } = await inspected({ viewerUrl: viewer.url })
  const live = [shell('sleep 600'), shell('sleep 600')]
  for (let count = 0; count < 1000; count++) await fake().settle()
  const { page } = await open(url)

  for (const _time of ['first', 'again']) {
    const actors = (await (await connect(page)).received()).filter(({ type }) => type === '@xstate.actor')
    const withChart = (id) => actors.filter(({ definition }) => JSON.parse(definition).id === id)
    const [{ sessionId: parentId }] = withChart('owner')
    expect(withChart('job')).toMatchObject(live.map((name) => ({ name, parentId })))
    expect(JSON.parse(withChart('job')[0].definition).states).toHaveProperty('stopping.description')

    await page.getByRole('button', { name: 'Close', exact: true }).click()
    await eventually(() => page.frames().length).toBe(1)
  }
})

async function connect(page) {
  await page.getByRole('button', { name: 'Open Stately’s viewer' }).click()
  await textsOf(page, '#viewer-status').toEqual([expect.stringContaining('Waiting for')])
  const frame = await (await page.waitForSelector('iframe')).contentFrame()
  await frame.getByRole('button', { name: 'Connect' }).click()
  await textsOf(page, '#viewer-status').toEqual([expect.stringContaining('Connected to')])
  const received = () => frame.evaluate(() => window.received)
  await eventually(received).not.toEqual([])
  return { frame, received }
}

function statesOf(events, id) {
  const actor = events.find(({ name }) => name === id)
  const snapshots = events.filter(
    ({ type, sessionId }) => type === '@xstate.snapshot' && sessionId === actor?.sessionId,
  )
  return snapshots.map(({ snapshot }) => snapshot.value)
}
