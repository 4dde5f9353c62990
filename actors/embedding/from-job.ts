import { createActor, type ActorLogic, type AnyActorScope, type EventObject, type Snapshot } from 'xstate'
import type { JobSnapshot } from '../../machines/contract/job.js'
import type { JobRegistry, JobStart } from '../../machines/contract/registry.js'
import { contain, ignore } from '../contain.js'
import { JobError } from '../job-error.js'
import { fromRegistry, registryOf } from './from-registry.js'
import { resolveRegistry, type RegistrySource } from './registry-source.js'
import { lostInRestore, ownerIdFor, trackJobs, type JobResult } from './track-jobs.js'
import { withCleanup } from './with-cleanup.js'

/** `context.job` is the job as it was when it started. */
type JobActorSnapshot = Snapshot<JobResult> & { context: { job?: JobSnapshot } }

type Progress =
  { type: 'job.started' | 'job.detached'; job: JobSnapshot } | { type: 'job.done'; result: JobResult }

export type JobLogic<Input> = ActorLogic<JobActorSnapshot, EventObject, Input>

/**
 * One job, invoked as a promise would be. `onDone` gets its terminal snapshot and output, however it ended;
 * `onError` gets a refusal, or word that a shutdown has let go of the job.
 * Leaving the state kills it. Without a `registry` it runs in one of its own.
 */
export function fromJob<Input = unknown>(
  declare: (args: { input: Input; system: AnyActorScope['system'] }) => JobStart,
  options: { registry?: RegistrySource<Input> | undefined } = {},
): JobLogic<Input> {
  const logic = withCleanup<JobActorSnapshot, Progress, Input>({
    initial: { status: 'active', output: undefined, error: undefined, context: {} },
    start({ context }, scope, origin) {
      const { self, system } = scope
      if (origin === 'restored') {
        if (!context.job)
          throw new JobError('restored', 'a restored job is never started; enter its state again')
        self.send({ type: 'job.done', result: lostInRestore(context.job, self) })
        return ignore
      }
      const job = declare({ input: origin.input, system })
      if (!job)
        throw new JobError('invalid-job', 'invalid job: the function given to fromJob() must return one')
      if (options.registry) return run(resolveRegistry(options.registry, origin.input, scope), job, scope)
      if (job.owner) {
        throw new JobError(
          'invalid-argument',
          'invalid owner: give its registry too, as fromJob(declare, { registry })',
        )
      }

      const registry = createActor(fromRegistry(), { id: 'jobs', parent: self }).start()
      const close = () => void registryOf(registry).dispose()
      try {
        const cleanup = run(registryOf(registry), job, scope)
        return () => {
          cleanup()
          close()
        }
      } catch (error) {
        close()
        throw error
      }
    },
    transition(state, event) {
      if (event.type === 'job.started') return { ...state, context: { job: event.job } }
      if (event.type === 'job.done')
        return { ...state, status: 'done', output: event.result, error: undefined }
      if (event.type !== 'job.detached') return state
      const message = `job ${event.job.id} goes on without this host, whose registry was disposed of`
      return { ...state, status: 'error', output: undefined, error: new JobError('closed', message) }
    },
  })
  return logic as unknown as JobLogic<Input>
}

/** Starts the job, under an owner of its own unless it has one, and returns the clean-up. */
function run(jobs: JobRegistry, job: JobStart, { self, logger }: AnyActorScope): () => void {
  const owner = job.owner ?? jobs.createOwner(ownerIdFor(self))
  const tracker = trackJobs(jobs, owner, {
    ended: (result) => self.send({ type: 'job.done', result }),
    detached: (snapshot) => self.send({ type: 'job.detached', job: snapshot }),
  })
  const cleanup = (): void => {
    const pending = tracker.stop()
    if (owner !== job.owner) return void owner.dispose()
    // Its disposal has dealt with the job, and may have left it running for the next host.
    if (owner.signal.aborted) return
    for (const id of pending) contain(logger, `killing job ${id}`, () => jobs.kill(id, owner, 'state left'))
  }
  try {
    tracker.start(job, (snapshot) => self.send({ type: 'job.started', job: snapshot }))
  } catch (error) {
    cleanup()
    throw error
  }
  return cleanup
}
