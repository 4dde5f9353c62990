// Each contender gives a registry with a controller, and a way to add an owner and dispose of it.
import { symbols } from '@deepseek-ai/cordis'
import { createJobRegistry } from 'xstate-jobs'
import { startHarness } from '../adapters/hosts/dsh/harness.js'

export const contenders = {
  dsh: () => inCordis('original', (jobs) => jobs),
  core() {
    const jobs = createJobRegistry()
    jobs.attachController('bench')
    const addOwner = (id) => {
      const owner = jobs.createOwner(id)
      return { owner, dispose: owner.dispose }
    }
    return { jobs, addOwner }
  },
  'dsh unwrapped': () => inCordis('original', (jobs) => jobs[symbols.original]),
  'our plugin': () => inCordis('ours', (jobs) => jobs),
}

async function inCordis(implementation, reach) {
  const harness = await startHarness(implementation)
  harness.jobs.attachController('bench')
  const addOwner = (id) => {
    const { agent, dispose } = harness.addAgent(id)
    return { owner: agent, dispose }
  }
  return { jobs: reach(harness.jobs), addOwner }
}
