import { readdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { createActor, toPromise } from 'xstate'
import { createAgent, fromAgent, openSessionLog } from 'xstate-jobs/agent'
import { eventually, runHost, scratchDirectory } from '../../../support/processes.js'
import { call, never } from './model.js'
import { gate, startAgent, surroundings, toolOf } from './support.js'

const locked = expect.objectContaining({ code: 'storage-locked' })
const logFile = () => join(scratchDirectory(), 'session.jsonl')

test.each([
  ['its path', (file) => file],
  ['a link to it', (file) => (symlinkSync(file, `${file}.link`), `${file}.link`)],
  ['a log opened from it', (file) => openSessionLog(file)],
])('a second agent that is given %s is refused, and the first is unharmed', async (_, name) => {
  const [file, result] = [logFile(), gate()]
  const tools = { slow: toolOf(() => result.opened) }
  const first = await startAgent([call('slow'), call('bash', { command: 'echo mine' })], { log: file, tools })
  const turn = first.say('Go')
  await eventually(() => first.told('call.started')).toHaveLength(1)
  const options = { ...first.options, log: name(file) }
  expect(() => createAgent(options)).toThrow(locked)
  const invoked = createActor(fromAgent(options))
  const failure = toPromise(invoked)
  invoked.start()
  await expect(failure).rejects.toEqual(locked)
  result.open('Kept')
  expect(await turn).toMatchObject({ reason: 'answered' })
  const results = openSessionLog(file).entries.flatMap(({ output }) => output?.value ?? [])
  expect(results).toEqual(['Kept', expect.stringMatching(/^mine/)])
})

test('a log in memory serves one agent at a time', async () => {
  const { options, log } = await startAgent([])
  expect(() => createAgent({ ...options, log })).toThrow(locked)
})

test("another process's lock holds until it is killed", async () => {
  const log = logFile()
  const { baseURL, options, requested } = await surroundings([never])
  const host = runHost(`
    import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
    import { createJobRegistry } from 'xstate-jobs'
    import { createAgent } from 'xstate-jobs/agent'
    const model = createOpenAICompatible({ name: 'scripted', baseURL: '${baseURL}' })('scripted')
    createAgent({ model, jobs: createJobRegistry(), log: '${log}' }).start().send({ type: 'user.message', text: 'Go' })`)
  await requested(1)
  expect(() => createAgent({ ...options, log })).toThrow(locked)
  host.child.kill('SIGKILL')
  await host.ended
  expect(await (await startAgent([], { log })).say('Again')).toMatchObject({ reason: 'answered' })
})

test.each([
  ['is closed', ({ close }) => close()],
  ['is stopped', ({ agent }) => agent.stop()],
  ['loses its registry', ({ jobs, closed }) => jobs.dispose().then(() => closed)],
])('an agent that %s leaves no lock, and the next one sees all that it wrote', async (_, end) => {
  const file = logFile()
  const openedEarly = openSessionLog(file)
  const first = await startAgent(['A'], { log: file })
  await first.say('One')
  await end(first)
  expect(readdirSync(dirname(file))).toEqual(['session.jsonl'])
  const { say, requests } = await startAgent([], { log: openedEarly })
  await say('Two')
  expect(requests[0].messages.map(({ content }) => content)).toEqual(['One', 'A', 'Two'])
})

test('an agent that is never started, or that fails to start, holds no lock', async () => {
  const { options, jobs } = await surroundings([])
  const log = logFile()
  createAgent({ ...options, log })
  await jobs.dispose()
  const failing = createAgent({ ...options, log })
  const failure = toPromise(failing)
  failing.start()
  await expect(failure).rejects.toMatchObject({ name: 'JobError' })
  expect(readdirSync(dirname(log))).toEqual([])
})
