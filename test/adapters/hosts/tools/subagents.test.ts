import { describe, expect, test } from 'vitest'
import { codexProvider } from 'xstate-jobs/subagent'
import { createDelegationTools } from 'xstate-jobs/tools'
import { flush } from '../../../support/core.js'
import { deferred, fakeProgram, fakeProvider, never } from '../../producers/subagent/support.js'
import { setUpTools } from './support.js'

const task = { description: 'a task', prompt: 'Do it.' }
const inBackground = { ...task, run_in_background: true }
const failing = () => fakeProvider(() => Promise.reject(new Error('no credit')))
const namesOf = (...names) =>
  Object.keys(createDelegationTools({ subagents: names.map((name) => fakeProvider(never, { name })) }))

describe('names', () => {
  test('each provider gives one tool, with a name that any model accepts', () => {
    expect(namesOf('codex', 'claude-code', 'my reviewer', 'x'.repeat(99))).toEqual([
      'subagent_codex',
      'subagent_claude_code',
      'subagent_my_reviewer',
      `subagent_${'x'.repeat(40)}`,
    ])
  })

  test('two providers cannot share a tool', () => {
    expect(() => namesOf('a-b', 'a_b')).toThrow('both be the tool subagent_a_b; give one another name')
  })

  test('there is none unless a provider is given', () => {
    expect(Object.keys(setUpTools().tools).filter((name) => !/^(bash|job_)/.test(name))).toEqual([])
  })

  test('a tool tells the model what its agent may do', () => {
    const { subagent_codex: tool } = createDelegationTools({ subagents: [codexProvider()] })
    expect(tool).toMatchObject({ effect: 'delegates', description: expect.stringContaining('read-only') })
    expect(tool.jsonSchema.required).toEqual(['description', 'prompt'])
  })
})

const hosts = {
  'with a registry': (options) => setUpTools(options).tools,
  'without a registry': createDelegationTools,
}

describe.for(Object.keys(hosts))('in the foreground, %s', (host) => {
  const toolFor = (provider, more = {}) => hosts[host]({ subagents: [provider], ...more }).subagent_fake

  test('the answer stands alone, and comes after disposal', async () => {
    const provider = fakeProvider(({ prompt }) => `re: ${prompt}`)
    expect(await toolFor(provider).execute(task)).toEqual({
      status: 'completed',
      output: 're: Do it.',
      text: 're: Do it.',
    })
    expect(provider.disposals).toBe(1)
  })

  test('what was denied follows the answer', async () => {
    const { text } = await toolFor(fakeProvider(() => ({ answer: 'no', detail: 'denied' }))).execute(task)
    expect(text).toBe('no\n[status: completed, denied]')
  })

  test('a failure reads as it does in the background', async () => {
    const { say } = setUpTools({ subagents: [failing()] })
    await say('subagent_fake', inBackground)
    const collected = await say('job_output', { job_id: 'subagent-1', wait: true })
    expect(collected).toBe('(no new output)\n[status: failed, no credit]')
    expect((await toolFor(failing()).execute(task)).text).toBe(collected)
  })

  test.for([task, inBackground])('an already aborted call starts nothing: %j', async (input) => {
    const provider = fakeProvider(never)
    const abortSignal = AbortSignal.abort()
    await expect(toolFor(provider).execute(input, { abortSignal })).rejects.toBe(abortSignal.reason)
    expect(provider.requests).toEqual([])
  })

  test('an abort stops the agent, and the call rejects once its processes are gone', async () => {
    const { options, appears, left } = fakeProgram('setsid sleep 300 & : >ready; wait')
    const call = new AbortController()
    const tool = toolFor(codexProvider({ ...options, name: 'fake' }))
    const answer = tool.execute(task, { abortSignal: call.signal })
    await appears('ready')
    call.abort()
    await expect(answer).rejects.toBe(call.signal.reason)
    expect(left()).toEqual([])
  })

  test("the provider's deadline holds", async () => {
    const { text } = await toolFor(fakeProvider(never, { timeoutMs: 10 })).execute(task)
    expect(text).toContain('[status: killed, timed out after 10 ms]')
  })

  test('a long answer keeps its beginning and its end within the limit', async () => {
    const provider = fakeProvider(() => `first ${'word '.repeat(1000)}last`)
    const { text } = await toolFor(provider, { outputLimitBytes: 400 }).execute(task)
    expect(text).toMatch(/^first [^]*last/)
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(400)
  })

  test('the child gets one level less, and at the cap the model is told to do the work', async () => {
    const provider = fakeProvider(({ maxDepth }) => `${maxDepth} left`)
    expect((await toolFor(provider).execute(task)).text).toBe('2 left')
    await expect(toolFor(provider, { maxDepth: 0 }).execute(task)).rejects.toThrow('do this work yourself')
    expect(provider.requests).toHaveLength(1)
  })

  test('an empty prompt is refused', async () => {
    await expect(toolFor(fakeProvider(never)).execute({ ...task, prompt: '' })).rejects.toThrow(
      'invalid prompt',
    )
  })
})

test('a foreground delegation outlasts foregroundMs, and leaves no job or notice', async () => {
  const answer = deferred()
  const { say, jobs, owner, notices } = setUpTools({
    subagents: [fakeProvider(() => answer.promise)],
    foregroundMs: 1,
  })
  const said = say('subagent_fake', task)
  await new Promise((resolve) => setTimeout(resolve, 2))
  answer.resolve('late')
  expect([await said, jobs.list(owner), notices.take()]).toEqual(['late', [], undefined])
})

test('disposing of the owner stops a foreground delegation and awaits it', async () => {
  const provider = fakeProvider(never)
  const { say, owner } = setUpTools({ subagents: [provider] })
  const said = say('subagent_fake', task).catch((error) => error)
  await flush()
  await owner.dispose()
  expect(provider.disposals).toBe(1)
  expect(await said).toMatchObject({ code: 'closed' })
})

describe('in the background', () => {
  test('the id comes at once, then a notice, then the answer as often as it is asked for', async () => {
    const answer = deferred()
    const { say, ended, notices } = setUpTools({ subagents: [fakeProvider(() => answer.promise)] })
    const read = () => say('job_output', { job_id: 'subagent-1' })
    expect(await say('subagent_fake', inBackground)).toBe('started background subagent job subagent-1')
    expect(await read()).toBe('(no new output)\n[status: running]')
    answer.resolve('42')
    await ended('subagent-1')
    expect(notices.take().text).toMatch(/^background job subagent-1 \(subagent: a task\) finished[^]*\n42\n/)
    expect([await read(), await read()]).toEqual(['42\n[status: completed]', '42\n[status: completed]'])
  })

  test('a refusal leaves no id and starts nothing', async () => {
    const provider = fakeProvider(never)
    const { say } = setUpTools({ subagents: [provider], registry: { maxConcurrentJobsPerOwner: 1 } })
    await say('subagent_fake', inBackground)
    await expect(say('subagent_fake', inBackground)).rejects.toMatchObject({ code: 'limit-reached' })
    expect(provider.requests).toHaveLength(1)
    await say('job_kill', { job_id: 'subagent-1' })
    await say('job_wait', { job_ids: ['subagent-1'] })
    expect(await say('subagent_fake', inBackground)).toContain('subagent-2')
  })

  test('the depth cap leaves no job', async () => {
    const { say } = setUpTools({ subagents: [fakeProvider(never)], maxDepth: 0 })
    await expect(say('subagent_fake', inBackground)).rejects.toThrow('delegation depth')
    expect(await say('job_list')).toBe('(no background jobs)')
  })

  test('a host without a registry says to call again in the foreground', async () => {
    const provider = fakeProvider(never)
    const { subagent_fake: tool } = createDelegationTools({ subagents: [provider] })
    await expect(tool.execute(inBackground)).rejects.toThrow('call again without run_in_background')
    expect(provider.requests).toEqual([])
  })
})
