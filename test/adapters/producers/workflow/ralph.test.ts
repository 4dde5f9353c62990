import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { eventually, processesIn, scratchDirectory } from '../../../support/processes.js'
import { scriptedProvider, startRalph } from './support.js'

const report = (status, summary = 'did some', next = 'do more') => JSON.stringify({ status, summary, next })

/** Each round takes the next answer, and the last one repeats. */
async function loop(answers, options = {}) {
  const provider = scriptedProvider(() => {
    const answer = answers[provider.children.length - 1] ?? answers.at(-1)
    return typeof answer === 'function' ? answer() : answer
  })
  const job = await startRalph({ provider, ...options }).ended()
  return { ...job, prompts: provider.children.map(({ prompt }) => prompt) }
}

test('each round is a fresh child that gets the objective and the latest report, and no more', async () => {
  const first = `My musings.\n${JSON.stringify({ status: 'continue', summary: 'first step', extra: 'aside' })}`
  const job = await loop([first, report('continue', 'second step'), report('complete', 'all done', '')])
  expect(job).toMatchObject({
    kind: 'workflow',
    label: 'ralph: Fix the build',
    status: 'completed',
    detail: "complete in round 3, on the agent's word",
    data: { status: 'complete', rounds: 3, report: { status: 'complete', summary: 'all done', next: '' } },
  })
  expect(job.prompts.map((prompt) => prompt.match(/Fix the build|\w+ step|musings|aside/g))).toEqual([
    ['Fix the build'],
    ['Fix the build', 'first step'],
    ['Fix the build', 'second step'],
  ])
  expect(job.provider.mostLive).toBe(1)
})

test('a report is found after words that hold code', async () => {
  const job = await loop([
    `Fixed \`import { a } from "./a"\` and \`{"type":"module"}\`. ${report('complete')}`,
  ])
  expect(job.data).toMatchObject({ status: 'complete', rounds: 1 })
})

test('a long report is cut before it is handed on', async () => {
  const long = 'é'.repeat(100_000)
  const { prompts, data } = await loop([report('continue', long, [long])], { maxRounds: 2 })
  expect(Buffer.byteLength(prompts[1]) - Buffer.byteLength(prompts[0])).toBeLessThan(4100)
  expect(data.report.summary).toMatch(/^é{998}…$/)
})

test('a blocked report ends the loop, which fails', async () => {
  expect(await loop([report('continue'), report('blocked', 'stuck', 'log in')])).toMatchObject({
    status: 'failed',
    detail: 'blocked in round 2',
    data: { status: 'blocked', rounds: 2, report: { next: 'log in' } },
  })
})

test('the loop ends after 10 rounds, and says that the objective is not met', async () => {
  const { status, detail, data, prompts } = await loop([report('continue')])
  expect(status).toBe('failed')
  expect(detail).toMatch(/^not complete/)
  expect(data).toMatchObject({ status: 'round-limit', rounds: 10 })
  expect(prompts).toHaveLength(10)
})

test('a round with no valid report is spent, and the next is told', async () => {
  const last = `\`\`\`json\n${report(' Completed')}\n\`\`\``
  const { prompts, data } = await loop([report('continue', 'kept'), 'All done!', report('incomplete'), last])
  expect(prompts[2]).toMatch(/kept[^]*Round 2 gave no valid report/)
  expect(prompts[3]).toContain('its status must be')
  expect(data).toMatchObject({ status: 'complete', rounds: 4 })
})

test('a child that fails ends the loop, with the last report', async () => {
  expect(await loop([report('continue', 'kept'), () => Promise.reject(new Error('no quota'))])).toMatchObject(
    {
      status: 'failed',
      detail: 'round 2: no quota',
      data: { status: 'failed', rounds: 2, report: { summary: 'kept' } },
    },
  )
})

test('"complete" is believed once the check exits 0, and the next round sees why it did not', async () => {
  vi.stubEnv('SOME_API_KEY', 'hunter2')
  onTestFinished(() => void vi.unstubAllEnvs())
  const cwd = scratchDirectory()
  const fix = () => (writeFileSync(join(cwd, 'fixed'), ''), report('complete'))
  const check = { command: 'echo "key: ${SOME_API_KEY-withheld}"; test -e fixed', cwd }
  const { prompts, detail } = await loop([report('continue'), report('complete'), fix], { check })
  expect(prompts[1]).not.toContain('The check')
  expect(prompts[2]).toContain('did not pass (exit code: 1).\nkey: withheld')
  expect(detail).toBe('complete in round 3, and the check passed')
})

test('a check gets the credentials that its passEnv names', async () => {
  for (const name of ['NAMED_KEY', 'OTHER_KEY']) vi.stubEnv(name, 'set')
  onTestFinished(() => void vi.unstubAllEnvs())
  const check = { command: 'test "$NAMED_KEY,$OTHER_KEY" = set,', passEnv: ['NAMED_KEY'] }
  expect((await loop([report('complete')], { check, maxRounds: 1 })).data.status).toBe('complete')
})

test.for(['exit 1', { command: 'sleep 600', timeoutMs: 50 }])('the check %j never passes', async (check) => {
  expect((await loop([report('complete')], { check, maxRounds: 2 })).data.status).toBe('round-limit')
})

test('a check that cannot run fails the loop, which keeps its report', async () => {
  const check = { command: 'true', cwd: join(scratchDirectory(), 'missing') }
  expect(await loop([report('complete')], { check })).toMatchObject({
    status: 'failed',
    detail: expect.stringMatching(/^round 1: the check could not run: .*missing/),
    data: { status: 'failed', rounds: 1, report: { status: 'complete' } },
  })
})

test('a cancel during a round starts no other', async () => {
  const run = startRalph({ provider: scriptedProvider(() => new Promise(() => {})) })
  await run.started(1)
  run.jobs.kill(run.id)
  expect((await run.ended()).status).toBe('killed')
  expect([run.provider.children.length, run.provider.live.size]).toEqual([1, 0])
})

test('a cancel during the check stops it', async () => {
  const cwd = scratchDirectory()
  const provider = scriptedProvider(() => report('complete'))
  const run = startRalph({ provider, check: { command: 'touch began; sleep 600', cwd } })
  await eventually(() => existsSync(join(cwd, 'began'))).toBe(true)
  run.jobs.kill(run.id)
  expect((await run.ended()).status).toBe('killed')
  expect(processesIn(cwd)).toEqual([])
})

test.for([
  [{ objective: '' }, /invalid objective/],
  [{ maxRounds: 0 }, /invalid maxRounds/],
  [{ check: ' ' }, /command/],
  [{ check: { command: 'true', timeoutMs: 0 } }, /invalid check.timeoutMs/],
  [{ check: { command: 'true', passEnv: 'MY_KEY' } }, /invalid check.passEnv: expected an array/],
])('the option %j is refused', ([options, message]) => {
  expect(() => startRalph(options)).toThrow(message)
})

test('its rounds and its checks are its own jobs', async () => {
  const provider = scriptedProvider(() => '{"status":"complete","summary":"done"}')
  const { jobs, id, ended } = startRalph({ provider, check: 'true' })
  const endings = []
  jobs.onJobDone(({ kind, label, parentId }) => endings.push([kind, label, parentId]))
  await ended()
  expect(endings.slice(0, 2)).toEqual([
    ['subagent', 'round 1', id],
    ['bash', 'true', id],
  ])
})
