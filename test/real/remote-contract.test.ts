import { expect, onTestFinished, test } from 'vitest'
import { connectRemote } from 'xstate-jobs/remote'
import { checkProducer } from 'xstate-jobs/testing'
import { processesIn } from '../support/processes.js'
import { startSite } from './support/remote.js'

const producers = {
  'remote, short': ['echo one; sleep 0.03; echo two', 'one\ntwo\n'],
  'remote, endless with a child': ['echo one; sleep 300 & wait', 'one\n'],
}

test.for(Object.entries(producers))('%s keeps the contract', async ([, [command, expectedOutput]]) => {
  const site = await startSite()
  await site.workerProcess()
  const remote = connectRemote({ url: site.url })
  onTestFinished(remote.close)
  const check = checkProducer({
    seed: 1,
    create: () => remote.shellJob({ command, graceMs: 200 }),
    isReleased: () => processesIn(site.cwd).length === 0,
    expectedOutput,
    settleWithinMs: 3000,
  })
  await expect(check).resolves.toHaveProperty('runs')
})
