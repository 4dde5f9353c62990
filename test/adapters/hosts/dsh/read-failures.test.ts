import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { handJob } from '../../../support/core.js'
import { load } from './loaded.js'

const broken = new Error('pipe gone')
const fail = () => {
  throw broken
}

async function start(name, readOutput) {
  const { jobs, addAgent, logged, call } = await load({ name })
  const { agent } = addAgent('ann')
  const work = handJob({ owner: agent, hooks: { readOutput } })
  const id = jobs.start(work.job)
  onTestFinished(() => work.settle())
  return { jobs, agent, addAgent, logged, call, work, id, read: () => jobs.read(id, agent) }
}

describe.for(['@deepseek-ai/dsh-jobs-local', 'xstate-jobs/dsh'])(
  'when readOutput throws under %s',
  (name) => {
    test('read throws that error, and the next read has the output and nothing else', async () => {
      const readOutput = vi.fn(() => 'text').mockImplementationOnce(fail)
      const { read, logged } = await start(name, readOutput)
      expect(read).toThrow(broken)
      expect([read().text, readOutput.mock.calls.length, logged]).toEqual(['text', 2, []])
    })

    test('a finished job stays unreported until a read succeeds, and its output is not lost', async () => {
      const readOutput = vi
        .fn(() => 'last words')
        .mockImplementationOnce(fail)
        .mockImplementationOnce(fail)
      const { read, work, jobs, id, agent } = await start(name, readOutput)
      await work.settle()
      expect(read).toThrow(broken)
      expect(read).toThrow(broken)
      expect(jobs.get(id, agent).reported).toBe(false)
      expect(read()).toMatchObject({ text: 'last words', snapshot: { reported: true } })
    })

    test('the model is told, and another session is only refused', async () => {
      const { call, agent, addAgent, jobs, id } = await start(name, fail)
      expect(await call(agent, 'job_output', { job_id: id })).toBe('Error: pipe gone')
      expect(() => jobs.read(id, addAgent('bob').agent)).toThrow('another session')
    })
  },
)

test("a failure that one of the registry's own readers meets is kept for the next read", async () => {
  const readOutput = vi.fn(() => 'text').mockImplementationOnce(fail)
  const { jobs, id, read } = await start('xstate-jobs/dsh', readOutput)
  expect(jobs.registry.peek(id, jobs.registry.owners()[0]).text).toBe('')
  expect(read).toThrow(broken)
  expect(read().text).toBe('text')
})
