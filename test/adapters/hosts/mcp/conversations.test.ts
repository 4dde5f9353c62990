import { once } from 'node:events'
import { expect, test } from 'vitest'
import { awaitFile, eventually } from '../../../support/processes.js'
import { setUpState } from '../../producers/shell/persistent-support.js'
import { serve } from './support.js'

const build = (description) => ({ command: `${awaitFile('go')}; exit 3`, description, persist: true })

function setUp() {
  const world = setUpState()
  const start = (session?) =>
    serve({
      flags: ['--state', world.state, '--cwd', world.cwd],
      env: session ? { CLAUDE_CODE_SESSION_ID: session } : {},
    })
  return { ...world, start }
}

async function stop({ child }) {
  child.stdin.end()
  await once(child, 'exit')
}

test("two threads on one connection get neither each other's jobs nor their notices", async () => {
  const server = await serve()
  const [one, two] = [server.thread('one'), server.thread('two')]
  await one('bash', { command: awaitFile('go'), run_in_background: true })
  expect(await two('job_kill', { job_id: 'bash-1' })).toContain('belongs to another session')
  await two('bash', { command: 'touch go' })
  await eventually(async () => {
    expect(await two('job_list')).toBe('(no background jobs)')
    return one('job_list')
  }).toContain('background job bash-1')
})

test('each resumed conversation has its own jobs back, in whichever order they come', async () => {
  const { start, touch, allGone } = setUp()
  const first = await start()
  await first.thread('one')('bash', build('first build'))
  await first.thread('two')('bash', build('second build'))
  await stop(first)

  const [a, b] = await Promise.all([start('two'), start('one')])
  expect(await a.texts('job_list')).toEqual([expect.stringMatching(/^bash-2 .* second build [^\n]*$/)])
  expect(await b.texts('job_list')).toEqual([expect.stringMatching(/^bash-1 .* first build [^\n]*$/)])
  touch('go')
  await allGone()
})

test('what a conversation leaves passes to the next that starts, which is told so and keeps it', async () => {
  const { start, touch } = setUp()
  const gone = await start('gone')
  await gone.call('bash', build('a build'))
  const bystander = await start('bystander')
  await stop(gone)
  expect(await bystander.texts('job_list')).toEqual(['(no background jobs)'])

  const heir = await start('heir')
  expect((await heir.texts('job_list'))[1]).toBe(
    'You have inherited these background jobs from an earlier conversation:\nbash-1 [bash] running — a build',
  )
  await stop(heir)

  const resumed = await start('heir')
  touch('go')
  expect(await resumed.texts('job_wait', { job_id: 'bash-1' })).toEqual([
    expect.stringContaining('exit code: 3'),
  ])
})
