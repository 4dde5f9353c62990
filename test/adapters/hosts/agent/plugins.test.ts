import { expect, test, vi } from 'vitest'
import { defaultPreset, requestAfter } from 'xstate-jobs/agent'
import { shellJob } from 'xstate-jobs/shell'
import { eventually, processesIn } from '../../../support/processes.js'
import { bash, call, never } from './model.js'
import { background, gate, quiet, runtimeEvent, startAgent, systemOf, toolOf } from './support.js'

const plugin = (name, setup, more = {}) => ({ name, setup, ...more })
const without = (name) => defaultPreset.filter((each) => each.name !== name)
const statuses = ({ told }) => told('plugin.changed').map(({ name, status }) => `${name} ${status}`)
const fail = () => {
  throw new Error('it broke')
}

/** Adds one of each part, and a job. */
const everything = (seen, then = (): unknown => undefined) =>
  plugin('all', (add, { jobs, owner, options }) => {
    add.tool(
      'mine',
      toolOf(() => 'result'),
    )
    add.prompt('MY PROMPT')
    add.guard(() => void seen.push('guard'))
    add.beforeStep(() => void seen.push('step'))
    add.aroundCall((_call, next) => (seen.push('call'), next()))
    add.beforeTurnEnd(() => void seen.push('end'))
    add.on('turn.ended', () => seen.push('ended'))
    const id = jobs.start(shellJob({ command: 'sleep 300', cwd: options.cwd, owner }))
    add.undo(() => seen.push(`undo first ${jobs.get(id, owner).status}`))
    add.undo(() => seen.push('undo last'))
    return then()
  })

test('removing a plugin undoes all that it added, ends only its jobs, and the model is told', async () => {
  const seen = []
  const started = await startAgent([[call('mine'), background('sleep 300')], 'ok', call('job_list')], {
    plugins: [everything(seen)],
  })
  const { agent, say, requests, allJobs } = started
  await say('One')
  expect(seen.splice(0).join(' ')).toBe('step guard call guard call step end ended')
  expect([requests[0].tools.at(-1), systemOf(requests[0])]).toEqual([
    'mine',
    expect.stringMatching(/\n\nMY PROMPT$/),
  ])

  agent.send({ type: 'plugin.remove', name: 'all' })
  await eventually(() => statuses(started)).toEqual(['all removed'])
  await say('Two')
  expect(seen).toEqual(['undo last', 'undo first killed'])
  expect(allJobs().map(({ status }) => status)).toEqual(['killed', 'running'])
  expect(requests[2].last).toMatch(/bash-1 .*the plugin all was removed/)
  expect(JSON.stringify([requests[2].tools, systemOf(requests[2])])).not.toMatch(/mine|MY PROMPT/)
})

test.each([
  ['throws', fail],
  ['rejects', async () => fail()],
])('an optional plugin that %s while it loads leaves nothing behind', async (_, then) => {
  const seen = []
  const plugins = [{ ...everything(seen, then), optional: true }]
  const { say, requests, told, cwd } = await startAgent([], { ...quiet, plugins })
  await say('Go')
  await eventually(() => seen).toEqual(['undo last', 'undo first killed'])
  expect(JSON.stringify([requests[0].tools, systemOf(requests[0])])).not.toMatch(/mine|MY PROMPT/)
  expect(told('plugin.changed').at(-1)).toMatchObject({ status: 'failed', error: { message: 'it broke' } })
  expect([told('warning')[0].message, processesIn(cwd)]).toEqual([
    'the plugin all failed to load: it broke',
    [],
  ])
})

test("a job that a plugin's tool starts on the host's own registry ends with the plugin", async () => {
  const serve = toolOf((_, { owner }) => jobs.start(shellJob({ command: 'sleep 300', owner })))
  const { agent, say, jobs, told } = await startAgent([call('serve')], {
    plugins: [plugin('p', (add) => add.tool('serve', serve))],
  })
  await say('Go')
  expect(told('call.ended')).toMatchObject([{ jobId: 'bash-1' }])
  agent.send({ type: 'plugin.remove', name: 'p' })
  await eventually(() => told('job.ended')).toMatchObject([{ job: { id: 'bash-1', status: 'killed' } }])
})

test('a removal in mid-turn aborts its call, and its later calls do not run', async () => {
  const execute = vi.fn(
    (_, { abortSignal }) => new Promise((_, reject) => abortSignal.addEventListener('abort', reject)),
  )
  const plugins = [plugin('p', (add) => add.tool('slow', toolOf(execute)))]
  const { agent, say, requests } = await startAgent([[call('slow'), call('slow'), call('job_list')]], {
    plugins,
  })
  const turn = say('Go')
  await eventually(() => execute.mock.calls).toHaveLength(1)
  agent.send({ type: 'plugin.remove', name: 'p' })
  expect(await turn).toMatchObject({ reason: 'answered' })
  expect(requests[1].results).toEqual([
    'slow was removed while the call ran. It may have run in part.',
    'slow cannot be called now.',
    '(no background jobs)',
  ])
})

test('a plugin waits for those that it needs, goes before them, and comes back with them', async () => {
  const order = []
  const traced = (name, more?) =>
    plugin(name, () => (order.push(`+${name}`), () => order.push(`-${name}`)), more)
  const started = await startAgent([], { plugins: [traced('app', { needs: ['db'] })] })
  const { agent, close } = started
  agent.send({ type: 'plugin.add', plugin: traced('db') })
  agent.send({ type: 'plugin.remove', name: 'db' })
  await eventually(() => statuses(started)).toEqual([
    'app waiting',
    'db active',
    'app active',
    'app waiting',
    'db removed',
  ])
  agent.send({ type: 'plugin.add', plugin: traced('db') })
  await close()
  expect(order.join(' ')).toBe('+db +app -app -db +db +app -app -db')
})

test('a step waits for a slow setup, and what a removed one adds later counts for nothing', async () => {
  const [slow, late, undo] = [gate(), gate(), vi.fn()]
  const after = (name, { opened }) =>
    plugin(name, async (add) => (await opened, add.prompt(name), add.undo(undo)))
  const { agent, say, requests } = await startAgent([], {
    preset: [after('slow', slow), after('late', late)],
    policy: {},
  })
  const turn = say('One')
  agent.send({ type: 'plugin.remove', name: 'late' })
  slow.open()
  await turn
  late.open()
  await say('Two')
  expect([requests.map(systemOf), undo.mock.calls.length]).toEqual([['slow', 'slow'], 1])
})

test('a replacement loads when the first has cleaned up, and no call slips between their guards', async () => {
  const [cleanup, answer] = [gate(), gate()]
  const guarding = (why) => plugin('guard', (add) => (add.guard(() => why), () => cleanup.opened))
  const { agent, say, requests, told } = await startAgent([bash('touch made')], {
    plugins: [guarding('first')],
    policy: {},
    approve: () => answer.opened,
  })
  const turn = say('Go')
  await eventually(() => told('approval.requested')).toHaveLength(1)
  agent.send({ type: 'plugin.add', plugin: guarding('second') })
  answer.open(true)
  await eventually(() => told('approval.ended')).toHaveLength(1)
  cleanup.open()
  await turn
  expect(requests[1].last).toBe('The call was denied, and did not run. second')
})

test('hooks add to a step, wrap a call in order and keep a turn going, up to the step cap', async () => {
  const wrap = (name) =>
    plugin(name, (add) => add.aroundCall(async (_call, next) => `${name}(${(await next()).value})`))
  const nag = plugin(
    'nag',
    (add) => (add.beforeStep(() => 'It is noon.'), add.beforeTurnEnd(({ text }) => `Not "${text}".`)),
  )
  const { say, requests, isIdle } = await startAgent([call('job_list')], {
    plugins: [wrap('a'), wrap('b'), nag],
    maxSteps: 3,
  })
  expect(await say('Go')).toMatchObject({ reason: 'step-cap' })
  expect(requests[0].last).toBe(`${runtimeEvent}It is noon.`)
  expect(requests[1].results).toEqual(['a(b((no background jobs)))'])
  expect([requests[2].messages.at(-2).content, requests.length, isIdle()]).toEqual([
    `${runtimeEvent}Not "ok".`,
    3,
    true,
  ])
})

test.each(['beforeStep', 'beforeTurnEnd'])(
  '%s fails the turn by throwing, and holds it no longer than a cancel or its removal',
  async (hook) => {
    const act = vi.fn(never).mockImplementationOnce(fail)
    const { agent, say } = await startAgent([], { plugins: [plugin('p', (add) => add[hook](act))] })
    expect((await say('One')).error.message).toBe('the plugin p threw: it broke')
    for (const [calls, event, reason] of [
      [2, { type: 'cancel' }, 'cancelled'],
      [3, { type: 'plugin.remove', name: 'p' }, 'answered'],
    ]) {
      const turn = say('Again')
      await eventually(() => act.mock.calls.length).toBe(calls)
      agent.send(event)
      expect(await turn).toMatchObject({ reason })
    }
  },
)

test('a listener or an undo that throws costs a warning, and the other undos run', async () => {
  const [undo, onWarning] = [vi.fn(), vi.fn()]
  const plugins = [plugin('p', (add) => (add.on('turn.started', fail), add.undo(undo), add.undo(fail)))]
  const { say, close } = await startAgent([], { plugins, onWarning })
  expect(await say('Go')).toMatchObject({ reason: 'answered' })
  await close()
  expect([undo.mock.calls.length, onWarning.mock.calls.flat()]).toEqual([
    1,
    Array(2).fill('the plugin p threw: it broke'),
  ])
})

test('every request is rebuilt from the log alone, as plugins come and go', async () => {
  let asked = 0
  const mine = plugin('p', (add) => {
    add.prompt(() => `Asked ${++asked} times.`)
    add.tool(
      'my.tool',
      toolOf(() => 'mine', { description: 'Mine.' }),
    )
    add.beforeStep(() => 'Hello')
  })
  const script = [
    () => (agent.send({ type: 'plugin.add', plugin: mine }), call('job_list')),
    call('my_tool'),
    () => (agent.send({ type: 'plugin.remove', name: 'p' }), call('job_list')),
  ]
  const { agent, say, requests, log } = await startAgent(script, { system: 'Be brief.' })
  await say('Go')
  const rebuilt = log.entries.flatMap(({ type }, index) =>
    type === 'reply' ? requestAfter(log.entries.slice(0, index)) : [],
  )
  expect(rebuilt).toHaveLength(4)
  for (const [index, { system, tools, messages }] of rebuilt.entries()) {
    const sent = requests[index]
    expect(system).toBe(systemOf(sent))
    expect(tools.map(({ inputSchema, ...tool }) => ({ ...tool, parameters: inputSchema }))).toEqual(
      sent.body.tools.map((tool) => tool.function),
    )
    const said = (list) => list.map(({ role, content }) => (role === 'user' ? content : role))
    expect(said(messages)).toEqual(said(sent.messages))
  }
  expect(log.entries.filter(({ tools }) => tools)).toHaveLength(3)
})

test("a plugin's data is there for the next run, and a fork has what is not private", async () => {
  const found = []
  const keeper = plugin('p', (add, { log, record }) => {
    found.push(log.entries.flatMap(({ key }) => key ?? []))
    add.on('turn.started', () => {
      record({ type: 'data', key: 'shared', value: 1 })
      record({ type: 'data', key: 'own', value: 2, private: true })
    })
    expect(() => record({ type: 'data', key: 'bad', value: () => {} })).toThrow('plain JSON')
  })
  const { say, close, log } = await startAgent([], { plugins: [keeper] })
  await say('Go')
  await close()
  for (const next of [log.fork(), log]) await startAgent([], { plugins: [keeper], log: next })
  expect(found).toEqual([[], ['shared'], ['shared', 'own']])
})

test('a built-in plugin can be left out, or replaced by name', async () => {
  const bare = await startAgent([], { preset: [], policy: {} })
  await bare.say('Go')
  bare.agent.send({ type: 'goal.set', objective: 'Ship' })
  expect([bare.requests[0].body.tools, bare.requests[0].body.messages.length]).toEqual([undefined, 1])
  expect(bare.told('refused')).toMatchObject([{ message: 'no plugin takes goal.set' }])

  const goals = plugin('goals', (add, { wake }) => add.on('goal.set', ({ objective }) => wake(objective)))
  const { agent, turnEnded, requests } = await startAgent([], {
    preset: without('jobs'),
    plugins: [goals],
    tools: { bash: toolOf(() => '') },
  })
  agent.send({ type: 'goal.set', objective: 'Ship' })
  await turnEnded(1)
  expect(requests).toMatchObject([{ tools: ['bash'], last: `${runtimeEvent}Ship` }])
})

test('removing the job tools stops their commands, and the model is told once', async () => {
  const started = await startAgent([background('sleep 300')])
  const { agent, say, requests, cwd } = started
  await say('One')
  agent.send({ type: 'plugin.remove', name: 'jobs' })
  await eventually(() => statuses(started)).toEqual(['jobs removed'])
  expect(processesIn(cwd)).toEqual([])
  agent.send({ type: 'plugin.add', plugin: defaultPreset[0] })
  await say('Two')
  expect(requests[2].messages.slice(-2).map(({ content }) => content)).toEqual([
    expect.stringMatching(/job tools were removed.\nbash-1 \[bash\] killed/),
    'Two',
  ])
})

test('removing the job tools also stops what a command left running', async () => {
  const started = await startAgent([bash('sleep 20 &')])
  const { agent, say, cwd, allJobs } = started
  await say('One')
  expect(processesIn(cwd)).not.toEqual([])
  expect(allJobs()).toMatchObject([{ status: 'running' }])
  agent.send({ type: 'plugin.remove', name: 'jobs' })
  await eventually(() => statuses(started)).toEqual(['jobs removed'])
  expect(processesIn(cwd)).toEqual([])
  expect(allJobs()).toMatchObject([
    { status: 'killed', detail: expect.stringContaining('the plugin jobs was removed') },
  ])
})

test('removing the goals pauses the goal, and it goes on when they are back', async () => {
  const goals = defaultPreset.find(({ name }) => name === 'goals')
  const { agent, turnEnded, requests } = await startAgent(
    [() => (agent.send({ type: 'plugin.remove', name: 'goals' }), 'ok')],
    { maxRounds: 2 },
  )
  agent.send({ type: 'goal.set', objective: 'Ship' })
  await turnEnded(1)
  expect(agent.getSnapshot()).toMatchObject({
    value: { open: { turn: 'idle' } },
    context: { goal: { status: 'paused' } },
  })
  agent.send({ type: 'plugin.add', plugin: goals })
  agent.send({ type: 'goal.resume' })
  await turnEnded(2)
  expect(requests[1].last).toContain('Round 2')
})

test('between the rounds of a goal the agent is never seen idle, and after the last it is', async () => {
  const { agent, turnEnded, isIdle } = await startAgent([], { maxRounds: 2 })
  const idleAtEnd = []
  agent.on('turn.ended', () => idleAtEnd.push(isIdle()))
  agent.send({ type: 'goal.set', objective: 'Ship' })
  const idleGoals = new Set()
  agent.subscribe(({ value, context }) => value.open?.turn === 'idle' && idleGoals.add(context.goal?.status))
  await turnEnded(2)
  expect([idleAtEnd, [...idleGoals]]).toEqual([[false, true], ['paused']])
})

test('a tool that the policy always denies is not offered, and a call of it is denied', async () => {
  const plugins = [plugin('p', (add) => add.tool('mine', toolOf(fail)))]
  const { say, requests, told } = await startAgent([call('mine')], {
    plugins,
    policy: { '*': 'deny', job_list: 'allow' },
  })
  await say('Go')
  expect(requests[0].tools).toEqual(['job_list'])
  expect(told('call.ended')).toMatchObject([{ ok: false, denied: true }])
})

test('with plugins, a rule for no tool is a warning, and a near miss is still refused', async () => {
  const plugins = [plugin('p', async (add) => add.tool('mine', toolOf(fail)))]
  const { say, told } = await startAgent([], {
    ...quiet,
    plugins,
    policy: { mine: 'deny', mien: 'deny', goal_report: 'ask' },
  })
  await say('Go')
  expect(told('warning')).toMatchObject([{ message: expect.stringContaining('a rule for mien,') }])
  await expect(startAgent([], { plugins, policy: { Bash: 'deny' } })).rejects.toThrow(
    'unknown tool in the policy: Bash',
  )
})

test.each([
  [{ type: 'plugin.add', plugin: { name: 'p', optional: true } }, 'warning', 'invalid plugin.setup'],
  [{ type: 'plugin.add' }, 'refused', 'expected a plugin'],
  [{ type: 'plugin.remove', name: 'nobody' }, 'refused', 'no plugin is named nobody'],
  [
    { type: 'plugin.add', plugin: plugin('p', (add) => add.tool('bash', toolOf(fail)), { optional: true }) },
    'warning',
    'a tool named bash already',
  ],
  [
    { type: 'plugin.add', plugin: plugin('p', (add) => add.guard('no'), { optional: true }) },
    'warning',
    'invalid guard of the plugin p',
  ],
])('a bad command names its fault, and the agent goes on (%#)', async (command, type, why) => {
  const { agent, told, say } = await startAgent([], quiet)
  agent.send(command)
  expect(told(type)).toMatchObject([{ message: expect.stringContaining(why) }])
  expect(await say('Go')).toMatchObject({ reason: 'answered' })
})

test("a running child takes on its parent's new guard, and not a plugin that is not inherited", async () => {
  const loaded = vi.fn()
  const strict = plugin('strict', (add) => add.guard(({ name }) => name !== 'bash'))
  const script = [
    call('subagent_spawn', { description: 'help', prompt: 'Child' }),
    () => (agent.send({ type: 'plugin.add', plugin: strict }), bash('touch made')),
  ]
  const { agent, say, requests } = await startAgent(script, {
    subagents: ['spawn'],
    plugins: [plugin('own', loaded, { inherited: false })],
  })
  await say('Go')
  expect([requests[2].last, loaded.mock.calls.length]).toEqual([expect.stringContaining('denied'), 1])
})
