// The machine whose snapshots and state folder are kept here, as release 0.2.0 (9c88e8f) wrote them.
import { createMachine } from 'xstate'
import { fromJob, fromOwner, fromRegistry } from 'xstate-jobs'

const registry = ({ system }) => system.get('jobs')

export function releasedMachine({ store, job, hear }) {
  return createMachine({
    id: 'app',
    invoke: [
      { src: 'jobs', systemId: 'jobs' },
      { src: 'owner', id: 'owner' },
    ],
    on: { 'job.*': { actions: hear } },
    initial: 'building',
    states: {
      building: {
        invoke: {
          src: 'build',
          onDone: { target: 'deploying', actions: hear },
          onError: { target: 'failed', actions: hear },
        },
      },
      deploying: { invoke: { src: 'deploy' } },
      failed: {},
    },
  }).provide({
    actors: {
      jobs: fromRegistry({ store }),
      owner: fromOwner(registry),
      build: fromJob(() => job('build'), { registry, watch: { step: 'step' } }),
      deploy: fromJob(() => job('deploy'), { registry }),
    },
  })
}
