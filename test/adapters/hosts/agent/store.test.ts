import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { eventually, hasProc, processesIn, scratchDirectory } from '../../../support/processes.js'
import { bash, call } from './model.js'
import { startAgent } from './support.js'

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
