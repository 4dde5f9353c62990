import { expect, test, vi } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { fromAgent, openSessionLog } from 'xstate-jobs/agent'
import { eventually } from '../../../support/processes.js'
import { bash, call } from './model.js'
import { gate, quiet, startAgent, surroundings, toolOf } from './support.js'

const fail = () => {
  throw new Error('it broke')
}
const guard = (more = {}) => ({ name: 'guard', setup: (add) => add.guard(() => 'Never.'), ...more })
const db = (more = {}) => ({ name: 'db', setup() {}, ...more })
const failure = (words) => ({ reason: 'failed', error: { message: expect.stringContaining(words) } })
const delegate = call('subagent_spawn', { description: 'help', prompt: 'Child' })

const broken = 'the plugin guard failed to load: it broke'
const faults = [
  ['throws', [guard({ setup: fail })], broken],
  ['rejects', [guard({ setup: async () => fail() })], broken],
  [
    'needs a misspelt one',
    [guard({ needs: ['job'] })],
    'the plugin guard needs job, which is not among the plugins (jobs, delegation, goals, skills, guard)',
  ],
  [
    'needs an optional one that fails',
    [db({ setup: fail, optional: true }), guard({ needs: ['db'] })],
    'the plugin guard needs db, which failed to load: it broke',
  ],
  [
    'needs one that needs it',
    [guard({ needs: ['db'] }), db({ needs: ['guard'] })],
    'the plugin guard needs db, which is waiting for guard',
  ],
] as const

test.for(faults)('an agent takes no step when a plugin %s', async ([, plugins, why]) => {
  const { say, requests } = await startAgent([bash('touch made')], { ...quiet, plugins })
  expect([await say('One'), await say('Two')]).toMatchObject([failure(why), failure(why)])
  expect(requests).toEqual([])
})

test.for([
  ...faults,
  ['is malformed', [guard({ needs: 'jobs' })], 'the plugin guard failed to load: invalid plugin.needs'],
] as const)('a call under way is denied when a plugin that is added %s', async ([, plugins, why]) => {
  const add = () => plugins.forEach((plugin) => agent.send({ type: 'plugin.add', plugin }))
  const approve = vi.fn(() => true)
  const { agent, say, told, exists } = await startAgent([() => (add(), bash('touch made'))], {
    ...quiet,
    policy: {},
    approve,
  })
  expect(await say('Go')).toMatchObject(failure(why))
  expect(told('call.ended')).toMatchObject([
    { denied: true, result: { value: expect.stringContaining(why) } },
  ])
  expect([exists('made'), approve.mock.calls]).toEqual([false, []])
})

test.for(faults)('an agent goes on when an optional plugin %s', async ([, given]) => {
  const plugins = given.map((plugin) => ({ ...plugin, optional: true }))
  const { say, exists } = await startAgent([bash('touch made')], { ...quiet, plugins })
  expect([(await say('Go')).reason, exists('made')]).toEqual(['answered', true])
})

test.for([
  ['replaced', { type: 'plugin.add', plugin: guard() }],
  ['removed', { type: 'plugin.remove', name: 'guard' }],
])('once a failed plugin is %s, the agent goes on, and no message is lost', async ([, command]) => {
  const { agent, say, requests } = await startAgent([], { ...quiet, plugins: [guard({ setup: fail })] })
  await say('One')
  agent.send(command)
  expect(await say('Two')).toMatchObject({ reason: 'answered' })
  expect(JSON.stringify(requests[0].messages)).toMatch(/One.*Two/)
})

test.for([
  ['guard', 'is removed', { type: 'plugin.remove', name: 'db' }],
  ['guard', 'fails', { type: 'plugin.add', plugin: db({ setup: async () => fail(), optional: true }) }],
  ['aroundCall', 'is removed', { type: 'plugin.remove', name: 'db' }],
] as const)(
  'a call that is held in %s does not run if what that plugin needs %s',
  async ([hook, , command]) => {
    const hold = async (_call, next?) => (agent.send(command), next?.())
    const { agent, say, exists } = await startAgent([bash('touch made')], {
      ...quiet,
      plugins: [db(), guard({ needs: ['db'], setup: (add) => add[hook](hold) })],
    })
    expect(await say('Go')).toMatchObject(failure('the plugin guard needs db'))
    expect(exists('made')).toBe(false)
  },
)

test('a call waits for the policy of a plugin that is still loading', async () => {
  const { opened, open } = gate()
  const plugin = guard({ setup: async (add) => (await opened, add.policy(() => 'deny')) })
  const script = [() => (agent.send({ type: 'plugin.add', plugin }), call('job_list'))]
  const { agent, say, told } = await startAgent(script)
  agent.on('call.started', () => setImmediate(() => open()))
  await say('Go')
  expect(told('call.ended')).toMatchObject([{ denied: true }])
})

test.for(['guard', 'policy'])('a %s that throws denies the call, even if it is optional', async (hook) => {
  const plugins = [guard({ optional: true, setup: (add) => add[hook](fail) })]
  const { say, requests } = await startAgent([call('job_list')], { plugins })
  await say('Go')
  expect(requests[1].last).toBe('The call was denied, and did not run. the plugin guard threw: it broke')
})

test('a resumed agent takes no step when its plugin fails this time', async () => {
  const log = openSessionLog()
  const first = await startAgent([], { log, plugins: [guard()] })
  await first.say('One')
  await first.close()
  const { say, requests } = await startAgent([], { ...quiet, log, plugins: [guard({ setup: fail })] })
  expect([await say('Two'), requests]).toMatchObject([failure(broken), []])
})

async function embed(script, more) {
  const { options, requests } = await surroundings(script)
  const endings = []
  const machine = createMachine({
    invoke: { id: 'agent', src: fromAgent({ ...options, ...quiet, ...more }) },
    on: { 'turn.ended': { actions: ({ event }) => void endings.push(event) } },
  })
  const parent = createActor(machine).start()
  parent.getSnapshot().children.agent.send({ type: 'user.message', text: 'Go' })
  return { endings, requests }
}

test('an embedded agent tells its machine which plugin it lacks', async () => {
  const { endings, requests } = await embed([], { plugins: [guard({ setup: fail })] })
  await eventually(() => endings).toMatchObject([failure(broken)])
  expect(requests).toEqual([])
})

test('a call does not pass the guards of an agent that has crashed', async () => {
  const { opened, open } = gate()
  const execute = vi.fn()
  const { options } = await surroundings([call('mine')])
  const asked = vi.fn(() => opened)
  const src = fromAgent({ ...options, tools: { mine: toolOf(execute) }, guards: [asked], plugins: [guard()] })
  const parent = createActor(
    createMachine({ invoke: { id: 'agent', src }, on: { crash: { actions: fail } } }),
  )
  parent.subscribe({ error() {} })
  const { agent } = parent.start().getSnapshot().children
  agent.send({ type: 'user.message', text: 'Go' })
  await eventually(() => asked.mock.calls).toHaveLength(1)
  parent.send({ type: 'crash' })
  open()
  await options.jobs.dispose()
  expect(execute).not.toHaveBeenCalled()
})

test.for([
  ['fails in it', () => [guard({ setup: vi.fn(fail).mockImplementationOnce(() => {}) })], broken],
  [
    'needs one that is not inherited',
    () => [db({ inherited: false }), guard({ needs: ['db'], setup() {} })],
    'the plugin guard needs db',
  ],
] as const)('a subagent fails when an inherited plugin %s', async ([, plugins, why]) => {
  const { say, requests } = await startAgent([delegate], {
    ...quiet,
    subagents: ['spawn'],
    plugins: plugins(),
  })
  await say('Go')
  expect(requests.map(({ last }) => last)).toEqual(['Go', expect.stringContaining(why)])
})
