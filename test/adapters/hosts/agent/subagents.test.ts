import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { openSessionLog, spawnProvider } from 'xstate-jobs/agent'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { subagentJob } from 'xstate-jobs/subagent'
import { eventually, processesIn, scratchDirectory } from '../../../support/processes.js'
import { bash, call, never } from './model.js'
import { background, startAgent, surroundings } from './support.js'

const subagents = ['spawn', 'fork']
const delegate = (name, prompt = 'Child', more = {}) =>
  call(`subagent_${name}`, { description: 'help', prompt, ...more })
const contents = ({ messages }) => messages.map(({ content }) => content)

test.each([
  ['spawn', 'its prompt', ['Child']],
  ['fork', "the parent's completed turns and its prompt", ['One', 'A', 'Child']],
])('%s sees only %s, and the parent sees only its answer', async (name, _, seen) => {
  const script = ['A', bash('echo unfinished'), delegate(name), bash('echo private'), 'The answer']
  const { say, requests, told, jobs } = await startAgent(script, { subagents })
  await say('One')
  await say('Two')
  expect(contents(requests[3])).toEqual(seen)
  expect(requests[5].results).toEqual([expect.stringContaining('unfinished'), 'The answer'])
  expect(told('text').map(({ text }) => text)).toEqual(['A', 'ok'])
  expect(jobs.owners()).toHaveLength(1)
})

test.each(subagents)('a child of %s is its own owner, with its own log', async (name) => {
  const directory = scratchDirectory()
  const script = [
    [background('sleep 300'), delegate(name)],
    [call('job_list'), call('job_kill', { job_id: 'bash-1' })],
    'The answer',
  ]
  const { say, requests, allJobs } = await startAgent(script, {
    subagents,
    log: join(directory, 'main.jsonl'),
  })
  await say('Parent')
  expect(requests[2].results).toEqual(['(no background jobs)', expect.stringContaining('another session')])
  expect(allJobs()).toMatchObject([{ status: 'running' }])
  const files = readdirSync(directory)
    .filter((file) => file !== 'main.jsonl.lock')
    .sort((a, b) => a.length - b.length)
  expect(files).toEqual(['main.jsonl', expect.stringMatching(`^main\\.${name}-\\w+\\.jsonl$`)])
  const inputs = (file) => openSessionLog(join(directory, file)).entries.flatMap(({ text }) => text ?? [])
  expect(files.map(inputs)).toEqual([['Parent'], ['Child']])
})

test.each([
  ['there is nobody to ask', { policy: undefined }],
  ['the person says no', { policy: undefined, approve: () => false }],
  ['the policy denies it', { policy: { bash: 'deny' }, approve: () => true }],
  ['a guard refuses it', { guards: [({ name }) => name !== 'bash'] }],
])("a grandchild's command does not run when %s", async (_, options) => {
  const script = [delegate('spawn'), delegate('fork'), bash('touch made')]
  const { say, requests, exists } = await startAgent(script, { subagents, ...options })
  await say('Go')
  expect(requests[3].last).toContain('denied')
  expect(exists('made')).toBe(false)
})

test('the person is told which agent asks', async () => {
  const approve = vi.fn(() => true)
  const { say, exists } = await startAgent([delegate('spawn'), bash('touch made')], {
    id: 'alice',
    subagents,
    policy: undefined,
    approve,
  })
  await say('Go')
  expect(approve.mock.calls).toMatchObject([
    [{ name: 'bash', agentId: expect.stringMatching(/^alice\/spawn-/) }],
  ])
  expect(exists('made')).toBe(true)
})

test('a provider with rules of its own needs approval, whatever its name', async () => {
  const lax = await surroundings([bash('touch made')])
  const { say, requests } = await startAgent([delegate('spawn')], { subagents: [spawnProvider(lax.options)] })
  await say('Go')
  expect(requests[1].last).toContain('nobody to ask')
  expect(lax.requests).toEqual([])
})

test('a child that ends its turn to await a notice is told what still runs, and can wait for it', async () => {
  const script = [
    delegate('spawn'),
    background('until [ -e go ]; do sleep .01; done'),
    'Waiting…',
    () => (touch('go'), call('job_wait', { job_ids: 'bash-1' })),
    'It passed',
  ]
  const { say, requests, touch } = await startAgent(script, { subagents })
  await say('Go')
  expect(requests[3].last).toMatch(/^\[runtime event.*job_wait.*bash-1 \[bash\] running/s)
  expect(requests[4].last).toContain('exit code: 0')
  expect(requests[5].last).toBe('It passed')
})

test.each([
  ['All good', 'All good'],
  ['', 'Started'],
])(
  'a child that is told and then answers %j is no bare success, and leaves no process',
  async (last, answer) => {
    const script = [delegate('spawn'), background('sleep 300'), 'Started', last]
    const { say, requests, cwd } = await startAgent(script, { subagents })
    await say('Go')
    expect(requests[4].last).toMatch(
      new RegExp(`^${answer}\\n\\[status: completed, .*bash-1 was still running and was cancelled`),
    )
    expect(processesIn(cwd)).toEqual([])
  },
)

test('a child that has heard from its job gives a bare answer', async () => {
  const script = [
    delegate('spawn'),
    [background('true'), call('job_wait', { job_ids: 'bash-1' })],
    'All good',
  ]
  const { say, requests } = await startAgent(script, { subagents })
  await say('Go')
  expect(requests[3].last).toBe('All good')
})

test.each([
  ['a model error', [{ status: 500, message: 'overloaded' }], 'overloaded'],
  ['its step cap', [call('job_list'), call('job_list')], 'step-cap'],
  ['an empty answer', [''], 'empty answer'],
])('a child fails with the reason after %s, and the parent goes on', async (_, child, why) => {
  const { say, requests } = await startAgent([delegate('spawn'), ...child], { subagents, maxSteps: 2 })
  expect(await say('Go')).toMatchObject({ reason: 'answered' })
  expect(requests.at(-1).last).toMatch(new RegExp(`status: failed, .*${why}`))
})

test('delegation stops at the depth limit', async () => {
  const { say, requests } = await startAgent(({ results }) => results[0] ?? delegate('spawn'), {
    subagents,
    maxDepth: 2,
  })
  expect((await say('Go')).text).toContain('limit on delegation depth')
  expect(requests).toHaveLength(6)
})

test("a cancel of the parent's turn ends its child's request and jobs", async () => {
  const { agent, say, requested, requests, cwd, jobs } = await startAgent(
    [delegate('fork'), background('sleep 300'), never],
    { subagents },
  )
  const turn = say('Go')
  await requested(3)
  agent.send({ type: 'cancel' })
  await Promise.all([turn, requests[2].closed])
  expect([processesIn(cwd), jobs.owners().length]).toEqual([[], 1])
})

test('seven answers of 40 kB give small notices, and can be paged', async () => {
  const seven = Array(7).fill(delegate('spawn', 'Child', { run_in_background: true }))
  const page = call('job_output', { job_id: 'subagent-7', offset: 39_990 })
  const replies = { Go: seven, Child: `${'123456789\n'.repeat(4000)}the end`, Page: page }
  const { say, jobsEnded, requests } = await startAgent(
    ({ messages }) => {
      const said = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)
      return said.map(({ content }) => replies[content]).find(Boolean) ?? 'ok'
    },
    { subagents },
  )
  await say('Go')
  await jobsEnded(7)
  await say('Page')
  const view = JSON.stringify(requests.at(-1).messages)
  expect(view.match(/finished \[status: completed/g)).toHaveLength(7)
  expect(view.length).toBeLessThan(10_000)
  expect(requests.at(-1).last).toMatch(/^123456789\nthe end/)
})

test('spawnProvider serves a host that is no agent', async () => {
  const { options, jobs, exists } = await surroundings([bash('touch made'), 'Made it'])
  jobs.attachController('test')
  const id = jobs.start(
    subagentJob({ provider: spawnProvider(options), description: 'make', prompt: 'Make it' }),
  )
  await eventually(() => jobs.get(id).status).toBe('completed')
  expect([jobs.read(id).text, exists('made'), jobs.owners()]).toEqual(['Made it', true, []])
})

test("a workflow's agents can be children of the agent", async () => {
  const script = [call('workflow', { script: "return { said: await agent('Child') }" }), 'The answer']
  const { say, requests } = await startAgent(script, { workflow: { provider: 'spawn' }, approve: () => true })
  await say('Go')
  expect(requests[2].last).toMatch(/"said": ?"The answer"/)
})

test("Ralph's rounds can be children of the agent, and its check runs where their commands do", async () => {
  const complete = JSON.stringify({ status: 'complete', summary: 'Made it.', next: '' })
  const script = [call('ralph', { objective: 'Make it' }), bash('touch made'), complete]
  const { say, requests } = await startAgent(script, {
    ralph: { provider: 'spawn', check: 'test -e made', maxRounds: 1 },
    approve: () => true,
  })
  await say('Go')
  expect(requests[3].last).toMatch(/\[status: completed, complete/)
})

test("a child's commands are its job's own, and leave the store with it", async () => {
  const folder = join(scratchDirectory(), 'state')
  const jobs = createJobRegistry({ store: openSqliteStore(folder) })
  const script = [
    delegate('spawn', 'Child', { run_in_background: true }),
    ({ messages }) => (messages.at(-1).content === 'Child' ? background('sleep 300') : never()),
  ]
  script.push(script[1], script[1])
  const { send, cwd } = await startAgent(script, { subagents, jobs, id: 'chat' })
  send('Parent')
  const all = () => jobs.owners().flatMap((owner) => jobs.list(owner))
  await eventually(all).toMatchObject([{ id: 'subagent-1' }, { id: 'bash-1', parentId: 'subagent-1' }])
  await jobs.dispose()
  const store = openSqliteStore(folder)
  const stored = store.ownerIds().map((owner) => [owner, store.jobsOf(owner).map(({ id }) => id)])
  store.close()
  expect([stored, processesIn(cwd)]).toEqual([[['chat', ['subagent-1']]], []])
})

test("a child and the calls are in the parent's actor tree", async () => {
  const paths = []
  const pathOf = (actor) => (actor._parent ? `${pathOf(actor._parent)}/${actor.id}` : actor.id)
  const inspect = ({ type, actorRef }) => type === '@xstate.actor' && paths.push(pathOf(actorRef))
  const { say } = await startAgent([delegate('spawn'), bash('true'), 'The answer'], { subagents, inspect })
  await say('Parent')
  expect(paths).toEqual(
    expect.arrayContaining(['agent/call: subagent_spawn', 'agent/subagent', 'agent/subagent/call: bash']),
  )
})
