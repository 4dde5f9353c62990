import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { createActor, setup } from 'xstate'
import { createJobRegistry, fromRegistry, registryOf } from 'xstate-jobs'
import { fromAgent } from 'xstate-jobs/agent'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { eventually, hasProc, processesIn, scratchDirectory } from '../../../support/processes.js'
import { bash, call } from './model.js'
import { startAgent, surroundings } from './support.js'

const endings = [
  ['it closes', ({ close }) => close()],
  [
    'its job tools are removed',
    ({ agent, told }) => {
      agent.send({ type: 'plugin.remove', name: 'jobs' })
      return eventually(() => told('plugin.changed')).toHaveLength(1)
    },
  ],
]

test.runIf(hasProc).each(endings)(
  'a session that is resumed from its log finds its persistent job, and ends it when %s',
  async (_, end) => {
    const folder = scratchDirectory()
    const startHost = (script) => {
      const jobs = createJobRegistry({ store: openSqliteStore(join(folder, 'state')) })
      onTestFinished(() => jobs.dispose())
      const agent = startAgent(script, { jobs, log: join(folder, 'session.jsonl') })
      return agent.then((started) => ({ ...started, jobs }))
    }
    const first = await startHost([bash('sleep 300', { persist: true })])
    await first.say('Serve it.')
    await eventually(() => processesIn(first.cwd)).not.toEqual([])
    await first.jobs.dispose()
    await first.closed

    const second = await startHost([])
    await second.say('What runs?')
    expect(JSON.stringify(second.requests[0].messages)).toContain(
      'Your live jobs are:\\nbash-1 [bash] running',
    )
    await end(second)
    expect(processesIn(first.cwd)).toEqual([])
  },
)

test('a child is refused persist, for no later host would find its command', async () => {
  await using jobs = createJobRegistry({ store: openSqliteStore(join(scratchDirectory(), 'state')) })
  const script = [
    call('subagent_spawn', { description: 'help', prompt: 'Serve it.' }),
    bash('touch ran', { persist: true }),
  ]
  const { say, requests, exists } = await startAgent(script, { jobs, subagents: ['spawn'] })
  await say('Go')
  expect([requests[2].last, exists('ran')]).toEqual([expect.stringContaining('leave persist out'), false])
})

test.runIf(hasProc)(
  'on an embedded registry, a restored agent with no id finds its own job, which no other agent or child sees',
  async () => {
    const state = join(scratchDirectory(), 'state')
    const script = [
      bash('sleep 300', { persist: true }),
      'Serving.',
      call('subagent_spawn', { description: 'help', prompt: 'What runs?' }),
      call('job_list', {}),
      'Nothing.',
      call('job_list', {}),
      'Mine.',
      call('job_list', {}),
    ]
    const { options, requests, cwd } = await surroundings(script)
    let turns = 0
    const agent = fromAgent({ ...options, jobs: ({ system }) => system.get('jobs'), subagents: ['spawn'] })
    const registry = fromRegistry({ store: () => openSqliteStore(state) })
    const machine = setup({ actors: { agent, registry } }).createMachine({
      invoke: [
        { id: 'jobs', systemId: 'jobs', src: 'registry' },
        { id: 'a', src: 'agent' },
        { id: 'b', src: 'agent' },
      ],
      on: { 'turn.ended': { actions: () => turns++ } },
    })
    const say = (app, to) => {
      const expected = turns + 1
      app.getSnapshot().children[to].send({ type: 'user.message', text: 'Go' })
      return eventually(() => turns).toBe(expected)
    }
    const first = createActor(machine).start()
    await say(first, 'a')
    const snapshot = JSON.parse(JSON.stringify(first.getPersistedSnapshot()))
    const jobs = registryOf(first.getSnapshot().children.jobs)
    first.stop()
    await jobs.dispose()

    const second = createActor(machine, { snapshot }).start()
    onTestFinished(() => registryOf(second.getSnapshot().children.jobs).dispose())
    await say(second, 'a')
    await say(second, 'b')
    const [childs, own, others] = [4, 6, 8].map((index) => requests[index].results.at(-1))
    expect([childs, own, others].map((list) => list.includes('bash-1'))).toEqual([false, true, false])
    second.getSnapshot().children.a.send({ type: 'close' })
    await eventually(() => processesIn(cwd)).toEqual([])
  },
)
