import { createActor } from 'xstate'
import { isTerminal, type JobSnapshot } from '../../machines/contract/job.js'
import type { NoticeOptions, Notices } from '../../machines/contract/notices.js'
import { noticesMachine, wakeDelayMs, type NoticesEvent } from '../../machines/notices-machine.js'
import { describe, rules, type Rule } from '../../machines/validation.js'
import { contain } from '../contain.js'
import { checked } from '../job-error.js'
import { startTimer } from '../timer.js'
import { sendToSurvivor } from '../xstate-internals.js'
import type { JobRecord } from './job-record.js'
import type { OwnerRecord } from './owners.js'
import type { Runtime } from './runtime.js'

const largestBatch = 20
const deliveries: Rule = {
  expected: "'wakeup' or 'quiet'",
  test: (value) => value === 'wakeup' || value === 'quiet',
}

// A wake can outlive the notices that began it, so those that replace them must know of it and hear if it fails.
const inFlight = new WeakSet<JobRecord>()
const reminders = new WeakMap<Notices, () => void>()

/** Starts an owner's notices actor, in place of any that it had. The chart says when; this does the telling. */
export function openNotices(
  runtime: Runtime,
  owner: OwnerRecord,
  options: NoticeOptions<JobSnapshot[]>,
): Notices {
  const { wake, delivery = 'wakeup', maxWakes = 3 } = options
  if (wake !== undefined) checked('wake', wake, rules.function)
  checked('delivery', delivery, deliveries)
  checked('maxWakes', maxWakes, rules.count)
  owner.notices?.close()

  const input = { maxWakes: wake && delivery === 'wakeup' ? maxWakes : 0 }
  // An inspector sees the actor's id, and must not learn the owner's.
  const actor = createActor(noticesMachine, { id: 'notices', parent: runtime.actor, input }).start()
  const outboxIs = (outbox: 'gathering' | 'waking') => actor.getSnapshot().matches({ open: { outbox } })
  const finished = [...owner.jobs].filter((job) => isTerminal(job.status))
  const ended = new Set(finished.sort((a, b) => a.finishOrder - b.finishOrder))
  let holds = 0
  let clearTimer: (() => void) | undefined

  const owed = (): JobRecord[] => {
    for (const job of ended) if (job.reported || !owner.jobs.has(job)) ended.delete(job)
    return [...ended].filter((job) => !inFlight.has(job))
  }

  const send = (event: NoticesEvent): void => {
    contain(runtime.settings.warn, 'the inspector', () => sendToSurvivor(actor, event))
    if (outboxIs('gathering')) {
      clearTimer ??= startTimer(runtime.clock, wakeDelayMs(actor.getSnapshot().context), onDue)
    } else {
      clearTimer?.()
      clearTimer = undefined
    }
  }

  const onDue = (): void => {
    send({ type: 'due', owed: owed().length })
    if (!outboxIs('waking')) return
    const batch = owed().slice(0, largestBatch)
    for (const job of batch) inFlight.add(job)
    try {
      const result = wake!(batch.map((job) => job.snapshot()))
      if (!isThenable(result)) return onDelivered(batch)
      Promise.resolve(result).then(
        () => onDelivered(batch),
        (error: unknown) => onFailed(batch, error),
      )
    } catch (error) {
      onFailed(batch, error)
    }
  }

  const onDelivered = (batch: JobRecord[]): void => {
    for (const job of batch) job.markReported()
    send({ type: 'wake.delivered', owed: owed().length })
  }

  const onFailed = (batch: JobRecord[], error: unknown): void => {
    for (const job of batch) inFlight.delete(job)
    send({ type: 'wake.failed' })
    if (owner.notices && owner.notices !== notices) reminders.get(owner.notices)?.()
    const ids = batch.map(({ id }) => id)
    runtime.settings.warn(
      `the notice of ${ids.join(', ')} is still owed: wake failed: ${describe(error)}`,
      error,
    )
  }

  const remind = (): void => {
    if (owed().length > 0) send({ type: 'job.ended' })
  }

  const unlisten = owner.scope.register('job-done', ({ id }) => {
    const job = runtime.jobs.get(id)!
    if (job.reported) return
    ended.add(job)
    // An owner that never takes its notices must not keep dropped records alive.
    if (ended.size > 2 * owner.jobs.size) owed()
    send({ type: 'job.ended' })
  })

  const notices: Notices = {
    take() {
      const all = owed()
      const batch = all.splice(0, largestBatch)
      if (batch.length === 0) return undefined
      for (const job of batch) job.markReported()
      send({ type: 'taken', owed: all.length })
      return batch.map((job) => job.snapshot())
    },
    busy: () => send({ type: 'owner.busy' }),
    idle: () => send({ type: 'owner.idle' }),
    personSpoke: () => send({ type: 'person.spoke' }),
    hold() {
      let held = true
      if (holds++ === 0) send({ type: 'hold' })
      return () => {
        if (held && --holds === 0) send({ type: 'release' })
        held = false
      }
    },
    close() {
      unlisten()
      ended.clear()
      send({ type: 'close' })
    },
  }
  owner.notices = notices
  reminders.set(notices, remind)
  if (owner.phase !== 'active') notices.close()
  else remind()
  return notices
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === 'function'
}
