import { execFileSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { eventually, expectToDie, isAlive, runHost } from '../../../support/processes.js'
import { ownProcess, runScript, startScript } from './support.js'

const failure = (detail) => ({ status: 'failed', detail: expect.stringMatching(detail) })

test.for([
  [undefined, 4],
  [2, 2],
])('with maxConcurrentAgents %s, %i agents run at a time', async ([maxConcurrentAgents, most]) => {
  const run = startScript(
    `const all = pipeline([1, 2, 3, 4, 5], () => agent('hang')); log('asked'); return all`,
    {
      maxConcurrentAgents,
    },
  )
  await run.logged('asked')
  await run.started(most)
  for (let index = 0; index < 5; index++) {
    await eventually(() => run.provider.children[index]?.answer).toBeDefined()
    run.provider.children[index].answer(`${index}`)
  }
  expect((await run.ended()).data).toEqual(['0', '1', '2', '3', '4'])
  expect(run.provider.mostLive).toBe(most)
})

test('1,000 agents run, and one more is fatal', async () => {
  const job = await runScript(
    `await pipeline(Array(1000).fill('a'), (text) => agent(text)); await agent('a')`,
  )
  expect(job).toMatchObject(failure(/at most 1000 agents/))
  expect(job.provider.children).toHaveLength(1000)
})

test('a call may have 4,096 items', async () => {
  const script = `const items = Array(4096).fill(() => 1)
    return [(await parallel(items)).length, (await pipeline(items, () => 1)).length]`
  expect((await runScript(script)).data).toEqual([4096, 4096])
})

test('a workflow at the limit of delegation depth is refused by start', () => {
  expect(() => startScript('return 1', { maxDepth: 0 })).toThrow(/delegation depth/)
})

describe('a fatal error', () => {
  test.for([
    ['parallel(Array(4097).fill(() => 1))', /at most 4096 items, but got 4097/],
    ['pipeline(Array(4097).fill(1), () => 1)', /at most 4096 items/],
    ['parallel([agent("hang")])', /functions, not promises/],
    ['parallel(() => 1)', /takes an array/],
    ['parallel([], { concurrency: 1 })', /takes one array/],
    ['phase("Review", () => agent("a"))', /takes a title and runs nothing/],
    ['pipeline([1])', /one or more functions/],
    ['agent({ prompt: "a" })', /needs a prompt/],
    ['agent("a".repeat(2 ** 20 + 1))', /at most 1048576 characters/],
    ['agent("a", { model: "big" })', /{ label, schema }, but it got { model: 'big' }/],
    ['agent("a", { schema: { name: "string" } })', /expected a JSON Schema/],
    ['agent("a", { schema: { type: "text" } })', /cannot use this schema: .*text/],
  ])('comes of %s, and escapes parallel', async ([call, detail]) => {
    expect(await runScript(`return parallel([() => ${call}])`)).toMatchObject(failure(detail))
  })

  test.for([
    'return pipeline([1], tooMany)',
    'return parallel([() => pipeline([1], tooMany)])',
    'try { await parallel([tooMany]) } catch {} return "fine"',
    'return parallel([() => tooMany().catch(() => "fine")])',
    'try { await tooMany() } catch { for (;;); }',
  ])('ends the run and its children in: %s', async (use) => {
    const script = `agent('hang'); const tooMany = async () => [await agent('a'), await agent('b')]; ${use}`
    const job = await runScript(script, { maxAgents: 2 })
    expect(job).toMatchObject(failure(/at most 2 agents/))
    expect(job.provider.children.map(({ prompt }) => prompt)).toEqual(['hang', 'a'])
    expect(job.provider.live.size).toBe(0)
  })
})

describe('a runaway script', () => {
  test('has an empty environment, and a process that is gone when the job settles', async () => {
    const { data } = await runScript(`const { env, pid } = ${ownProcess}; return [Object.keys(env), pid]`)
    expect(data).toEqual([[], expect.any(Number)])
    expect(isAlive(data[1])).toBe(false)
  })

  test.for(['for (;;);', 'await agent("a"); for (;;);', 'for (;;) await null'])(
    'fails by itself if it never waits for an agent again: %s',
    async (script) => {
      expect(await runScript(script, { maxBusyMs: 200 })).toMatchObject(failure(/computed for 200 ms/))
    },
  )

  test('is not one whose process was stopped for longer than maxBusyMs', async () => {
    const stop = `const { pid, kill } = ${ownProcess}; log(pid); await agent('a'); kill(pid, 'SIGSTOP')`
    const run = startScript(`${stop}; return 1`, { maxBusyMs: 500 })
    await eventually(() => run.events.length).toBeGreaterThan(2)
    const pid = Number(run.events[0].message)
    await eventually(() => execFileSync('ps', ['-o', 'stat=', '-p', `${pid}`]).toString()).toMatch(/^T/)
    await sleep(700)
    process.kill(pid, 'SIGCONT')
    expect(await run.ended()).toMatchObject({ status: 'completed', data: 1 })
  })

  test('has the prompts of its waiting agents counted as its own memory', async () => {
    const script = `return pipeline(Array(200).fill(), (_, __, i) => agent('hang' + i + 'x'.repeat(1e6)))`
    expect(await runScript(script, { maxMemoryMb: 32 })).toMatchObject(failure(/more than 32 MB/))
  })

  test.for([
    'for (;;);',
    'await agent("a"); for (;;);',
    'for (;;) await null',
    'await null; for (;;) log("x".repeat(10_000))',
    'for (;;) try { await agent("hang") } catch {}',
    'await agent("a".repeat(60) + "!", { schema: { type: "string" } }); /(a+)+$/.test("a".repeat(60) + "!")',
  ])('is terminated after the grace: %s', async (loop) => {
    const run = startScript(`log(${ownProcess}.pid); log('go'); ${loop}`, {
      graceMs: 100,
      maxBusyMs: 600_000,
    })
    await run.logged('go')
    run.jobs.kill(run.id, undefined, 'enough')
    expect(await run.ended()).toMatchObject({ status: 'killed', detail: expect.stringContaining('enough') })
    expect(isAlive(Number(run.events[0].message))).toBe(false)
    expect(run.provider.live.size).toBe(0)
  })

  test('is stopped by timeoutMs', async () => {
    const job = await runScript('for (;;) await null', { timeoutMs: 300, graceMs: 0 })
    expect(job).toMatchObject({ status: 'killed', detail: expect.stringContaining('timed out after 300 ms') })
  })

  test('loses no line of a flood, and has each line cut', async () => {
    const { events } = await runScript(
      `for (let i = 0; i < 5000; i++) log(i); log('x'.repeat(1e6)); return 1`,
    )
    expect(Buffer.byteLength(events.pop().message)).toBe(4000)
    expect(events.map(({ message }) => Number(message))).toEqual([...Array(5000).keys()])
  })

  const host = (script, more) => `
    import { workflowJob } from 'xstate-jobs/workflow'
    const provider = { name: 'unused', start() {} }
    const job = workflowJob({ script: ${JSON.stringify(script)}, provider, ${more} }).run()
    console.log((await job.done).detail)`

  test.for([
    'const all = []; for (;;) all.push({})',
    'const map = new Map(); for (let i = 0; ; i++) map.set(i, i)',
    'return Array(3e7).fill(0).map(() => 1.5).length',
    'const all = []; while (all.length < 100) all.push(new Uint8Array(1e7).fill(1)); for (;;);',
  ])('fails at the memory limit, and the host lives on: %s', async (script) => {
    const env = { NODE_OPTIONS: '--max-old-space-size=4096' }
    expect(await runHost(host(`await null; ${script}`, 'maxMemoryMb: 32'), { env }).ended).toEqual({
      exitCode: 0,
      signal: null,
      output: 'the script used more than 32 MB\n',
    })
  })

  test('does not outlive a host that is killed', async () => {
    const script = `log(${ownProcess}.pid); await null; for (;;);`
    const { child, ended, printed } = runHost(host(script, 'onEvent: (event) => console.log(event.message)'))
    await printed(/^\d+\n/)
    child.kill('SIGKILL')
    await expectToDie([Number((await ended).output)])
  })
})
