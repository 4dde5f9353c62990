// A job is named while its host stalls, dies or is not yet there.
import { once } from 'node:events'
import { readdirSync, renameSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { setUpState } from '../../producers/shell/persistent-support.js'
import { printed } from './cli.js'
import { background, person } from './person.js'

const complains = (child) => once(child.stderr, 'data')

async function withPersistentJob() {
  const [me, world] = [person(), setUpState()]
  const host = await me.agent('--state', world.state)
  await background(host, 'echo ready; sleep 600', { persist: true })
  await host.call('job_wait', { job_id: 'bash-1', pattern: 'ready' })
  const [{ ref }] = await me.ps()
  return { ...me, ...world, host, ref }
}

test.for(['SIGCONT', 'SIGKILL'])(
  'a job whose host has stalled is found once that gets %s',
  async (signal) => {
    const { run, host, ref } = await withPersistentJob()
    host.child.kill('SIGSTOP')
    const logs = run('logs', ref)
    await complains(logs)
    host.child.kill(signal)
    expect(await logs).toMatchObject({ exitCode: 0, stdout: 'ready' })
  },
)

test('a job that is held by a host with no socket is not said to be missing', async () => {
  const { run, host, open, state } = await withPersistentJob()
  host.child.kill('SIGKILL')
  await host.exited
  open().jobs.createOwner('mcp')
  expect(await run('wait', 'bash-1')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(
      `cannot reach bash-1: it is stored in ${state}, and the host that holds it`,
    ),
  })
})

test('a host that drops connections is not taken to have gone', async () => {
  const { run, agent, home } = person()
  const release = await (await agent()).startHeld('tests')
  const folder = join(home, '.xstate-jobs')
  const [socket, behind] = [join(folder, readdirSync(folder)[0]), join(home, 'behind')]
  renameSync(socket, behind)
  let toDrop = 1
  const relay = createServer((viewer) => {
    if (toDrop > 0) return void (toDrop--, viewer.destroy())
    viewer
      .on('error', () => {})
      .pipe(connect(behind).on('error', () => {}))
      .pipe(viewer)
  }).listen(socket)
  onTestFinished(() => void relay.close())

  const follower = run('logs', '-f', 'bash-1')
  await Promise.race([printed(follower, /hello/), follower])
  toDrop = 1
  release()
  expect(await follower).toMatchObject({ exitCode: 0, stdout: 'hello\nbye', stderr: '' })
})
