import { join } from 'node:path'
import { useActorRef, useSelector } from '@xstate/react'
import { expect, test, vi } from 'vitest'
import { createMachine, sendTo } from 'xstate'
import { fromRegistry } from 'xstate-jobs'
import { fromAgent, openSessionLog } from 'xstate-jobs/agent'
import { eventually, processesIn, scratchDirectory } from '../../../support/processes.js'
import { mount } from '../../../support/react.js'
import { bash } from './model.js'
import { background, surroundings } from './support.js'

/** A page whose machine says `Go` to its agent at once, and so before StrictMode has stopped and started it. */
async function page(options) {
  const ended = []
  const machine = createMachine({
    invoke: [
      { id: 'jobs', systemId: 'jobs', src: fromRegistry() },
      { id: 'agent', src: fromAgent({ ...options, jobs: ({ system }) => system.get('jobs') }) },
    ],
    initial: 'chatting',
    states: { chatting: { entry: sendTo('agent', { type: 'user.message', text: 'Go' }) } },
    on: { 'turn.ended': { actions: ({ event }) => void ended.push(event.reason) } },
  })
  let agent
  const mounted = await mount(() => {
    agent = useSelector(useActorRef(machine), ({ children }) => children.agent)
    return null
  })
  return { ...mounted, agent, ends: (...reasons) => eventually(() => ended).toEqual(reasons) }
}

test('under StrictMode a plugin loads once, a message is answered once, and the real unmount ends it all', async () => {
  const { options, requests, cwd } = await surroundings([background('sleep 300')])
  const [undo, log] = [vi.fn(), join(scratchDirectory(), 'log.jsonl')]
  const setup = vi.fn(() => undo)
  const { ends, unmount } = await page({ ...options, log, plugins: [{ name: 'p', setup }] })
  await ends('answered')
  expect([setup.mock.calls.length, undo.mock.calls.length, requests.length]).toEqual([1, 0, 2])
  expect(
    openSessionLog(log)
      .entries.map(({ type }) => type)
      .join(' '),
  ).toBe('input step reply result step reply turn.ended')
  await unmount()
  await eventually(() => [processesIn(cwd), undo.mock.calls.length]).toEqual([[], 1])
  await (await page({ ...options, log })).unmount()
})

test('a page that is hidden in mid-call and shown again repeats no call, and keeps its conversation', async () => {
  const { options, requests, cwd, exists } = await surroundings([
    bash('test -e began && touch again; touch began; sleep 300'),
  ])
  const { agent, show, ends, unmount } = await page(options)
  await eventually(() => exists('began')).toBe(true)
  await show('hidden')
  await eventually(() => processesIn(cwd)).toEqual([])
  await show('visible')
  await ends('cancelled')
  agent.send({ type: 'user.message', text: 'Again' })
  await ends('cancelled', 'answered')
  expect([requests[1].results, exists('again')]).toEqual([[expect.stringMatching(/^Interrupted/)], false])
  await unmount()
})
