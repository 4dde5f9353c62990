import { expect, test } from 'vitest'
import { eventually } from '../support/processes.js'
import { held, soon, startLink, startSite } from './support/remote.js'

test('after a failover, host and worker move to the new server, and the running job goes on', async () => {
  const [old, next] = await Promise.all([0, 1].map(() => startSite(() => ['--repl-diskless-sync-delay', 0])))
  await next.call('REPLICAOF', '127.0.0.1', old.port)
  await eventually(() => next.call('INFO', 'replication')).toContain('master_link_status:up')
  const link = await startLink(old)
  const { warnings } = await old.worker({ url: link.url })
  const host = old.host({ url: link.url, lostAfterMs: 15_000 })
  const id = await host.running(held)

  await old.call('FAILOVER')
  await eventually(() => warnings.join()).toContain('answered: READONLY')
  link.moveTo(next)
  old.touch('go')
  expect(await host.ended(id)).toMatchObject({ detail: 'exit code: 3', output: 'one\ntwo\n' })
  expect(await host.run('cat runs')).toMatchObject({ status: 'completed', output: 'run\n' })
  // Their subscriptions, by which the server tells a pause from a death, have moved too.
  await eventually(() => old.call('PUBSUB', 'CHANNELS')).toEqual([])
})

test.for([
  ['READONLY', async (site) => site.call('REPLICAOF', '127.0.0.1', (await startSite()).port)],
  ['OOM', (site) => site.call('CONFIG', 'SET', 'maxmemory', 1)],
  ['NOREPLICAS', (site) => site.call('CONFIG', 'SET', 'min-replicas-to-write', 1)],
])('a server that answers %s is not called out of reach', async ([word, spoil]) => {
  const site = await startSite()
  await spoil(site)
  expect((await site.host(soon).run('true')).detail).toMatch(
    new RegExp(
      `^could not be queued: the server at \\S+ answered with an error for 2000 ms \\(${String(word)} `,
    ),
  )
})
