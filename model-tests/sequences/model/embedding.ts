// What docs/guides/machines.md says that a parent machine hears. `leave` is its leaving the state.
import { force } from './endings.js'
import { isFinal, isLive, ownerOf, refusal, snapshot } from './records.js'
import { register } from './scopes.js'
import { start } from './starting.js'

export function invokeJob({ host }, declaration, hear) {
  const owner = ownerOf(host, declaration.owner)
  const detach = register(owner.scope, 'controller', 'xstate')
  let job, unfollow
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

export function invokeOwner(jobs, id, hear) {
  const { host } = jobs
  const owner = jobs.createOwner(id, {})
  const undos = [register(ownerOf(host, owner).scope, 'controller', 'xstate')]
  return {
    owner,
    start(declaration) {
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
      void owner.dispose()
    },
  }
}

function follow(job, hear) {
  const deliver = () => {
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
