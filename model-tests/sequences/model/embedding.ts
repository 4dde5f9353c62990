// What docs/guides/machines.md says that a parent machine hears. `leave` is its leaving the state.
import type { JobSnapshot } from 'xstate-jobs'
import { force } from './endings.js'
import { isFinal, isLive, ownerOf, refusal, snapshot } from './records.js'
import { register } from './scopes.js'
import { openOwner, start } from './starting.js'
import type { Declaration, Host, Job } from './types.js'

type Hear = (event: { type: string; id?: string; error?: unknown }) => void
type Result = { snapshot: JobSnapshot; output?: string }

export function invokeJob({ host }: { host: Host }, declaration: Declaration, hear: Hear) {
  const owner = ownerOf(host, declaration.owner)!
  const detach = register(owner.scope, 'controller')
  let job: Job | undefined
  let unfollow: (() => void) | undefined
  try {
    job = start(host, declaration)
    unfollow = follow(job, (type, result) => {
      detach()
      hear(type === 'job.done' ? { type, ...result } : { type: 'job.refused', error: refusal('closed') })
    })
  } catch (error) {
    detach()
    hear({ type: 'job.refused', error })
  }
  return {
    leave() {
      detach()
      unfollow?.()
      if (job && !owner.teardown) force(host, job)
    },
  }
}

export function invokeOwner({ host }: { host: Host }, id: string, hear: Hear) {
  const { handle, scope } = openOwner(host, id, host.root)
  const undos = [register(scope, 'controller')]
  return {
    owner: handle,
    start(declaration: Declaration) {
      try {
        const job = start(host, declaration)
        hear({ type: 'job.started', id: job.view.id })
        undos.push(follow(job, (type, result) => hear({ type, ...result })))
      } catch (error) {
        hear({ type: 'job.refused', error })
      }
    },
    leave() {
      for (const undo of undos) undo()
      void handle!.dispose()
    },
  }
}

function follow(job: Job, hear: (type: string, result: Result) => void) {
  const deliver = (): void => {
    unfollow()
    if (!isFinal(job)) return hear('job.detached', { snapshot: snapshot(job) })
    job.view.reported = true
    return hear('job.done', { snapshot: snapshot(job), output: job.text })
  }
  const unfollow = register(job.owner.scope, 'changed', (type, changed) => {
    if (changed === job && ['ended', 'detached'].includes(type)) deliver()
  })
  if (!isLive(job)) deliver()
  return unfollow
}
