import { createActor } from 'xstate'
import type { Endings, NoticeOptions, Notices } from '../../machines/contract/notices.js'
import { noticesEffects, noticesMachine, wakeDelayMs } from '../../machines/notices-machine.js'
import { describe, rules, type Rule } from '../../machines/validation.js'
import { endingQuietly, interpreted } from '../interpreted.js'
import { Interpreter, type Effects } from '../interpreter.js'
import { checked } from '../job-error.js'
import { startTimer } from '../timer.js'
import type { JobRecord, OwnerRecord } from './records.js'
import type { Runtime } from './runtime.js'

const logic = endingQuietly(interpreted(noticesMachine, noticesEffects))
const largestBatch = 20
const deliveries: Rule = {
  expected: "'wakeup' or 'quiet'",
  test: (value) => value === 'wakeup' || value === 'quiet',
}

// A wake can outlive the notices that began it, so those that replace them must know of it and hear if it fails.
const inFlight = new WeakSet<JobRecord>()

/** Starts an owner's notices actor, in place of any that it had. The chart says when; this does the telling. */
export function openNotices(runtime: Runtime, owner: OwnerRecord, options: NoticeOptions<Endings>): Notices {
  const { wake, delivery = 'wakeup', maxWakes = 3 } = options
  if (wake !== undefined) checked('wake', wake, rules.function)
  checked('delivery', delivery, deliveries)
  checked('maxWakes', maxWakes, rules.count)
  owner.notices?.close()

  const input = { maxWakes: wake && delivery === 'wakeup' ? maxWakes : 0 }
  const actor = createActor(logic, { id: 'notices', parent: owner.chart.actor, input })
  const chart = new Interpreter(actor, (name: keyof typeof effects) => effects[name](), runtime.settings.warn)
  let holds = 0
  let clearTimer: (() => void) | undefined

  const untold = () => [...owner.untold].filter((job) => !inFlight.has(job))
  const flags = new Map<JobRecord, () => boolean>()
  const flagged = () => {
    for (const [job, isDue] of flags) if (job.status !== 'running' || !job.live || !isDue()) flags.delete(job)
    return [...flags]
  }
  const owed = () =>
    chart.state.status === 'active' ? untold().length + owner.droppedUntold + flagged().length : 0
  const remind = () => (owed() > 0 ? chart.send({ type: 'job.ended' }) : undefined)
  const endingsOf = (batch: JobRecord[]): Endings => {
    const dropped = owner.droppedUntold
    const live = flagged().map(([job]) => job.snapshot())
    owner.droppedUntold = 0
    flags.clear()
    return Object.assign(
      batch.map((job) => job.snapshot()),
      dropped > 0 && { dropped },
      live.length > 0 && { flagged: live },
    )
  }

  const effects: Effects<typeof noticesEffects, []> = {
    startTimer() {
      const due = () => chart.send({ type: 'due', owed: owed() })
      clearTimer = startTimer(runtime.clock, wakeDelayMs(chart.state.context), due)
    },
    clearTimer: () => clearTimer?.(),
    wake() {
      const batch = untold().slice(0, largestBatch)
      const raised = flagged()
      const endings = endingsOf(batch)
      for (const job of batch) inFlight.add(job)
      const delivered = (): void => {
        for (const job of batch) job.markReported()
        chart.send({ type: 'wake.delivered', owed: owed() })
      }
      const failed = (error: unknown): void => {
        for (const job of batch) inFlight.delete(job)
        for (const [job] of raised) flags.set(job, () => true)
        owner.droppedUntold += endings.dropped ?? 0
        if (chart.state.status === 'active') chart.send({ type: 'wake.failed' })
        else owner.notices?.remind()
        const ids = [...batch, ...(endings.flagged ?? [])].map(({ id }) => id).join(', ')
        runtime.settings.warn(`the notice of ${ids} is still owed: wake failed: ${describe(error)}`, error)
      }
      try {
        const result = wake!(endings)
        if (!isThenable(result)) return delivered()
        Promise.resolve(result).then(delivered, failed)
      } catch (error) {
        failed(error)
      }
    },
  }

  const unlisten = owner.scope.register(
    'tellers',
    ({ jobs }) => jobs[0]!.reported || chart.send({ type: 'job.ended' }),
  )
  const close = (): void => {
    unlisten()
    chart.send({ type: 'close' })
  }
  chart.start()
  owner.notices = { close, remind }
  if (owner.isOpen) remind()
  else close()

  return {
    take() {
      if (owed() === 0) return undefined
      const batch = untold().slice(0, largestBatch)
      for (const job of batch) job.markReported()
      const endings = endingsOf(batch)
      chart.send({ type: 'taken', owed: owed() })
      return endings
    },
    flag(id, isDue) {
      checked('isDue', isDue, rules.function)
      flags.set(runtime.lookUp(id, owner.handle), isDue)
      remind()
    },
    busy: () => chart.send({ type: 'owner.busy' }),
    idle: () => chart.send({ type: 'owner.idle' }),
    personSpoke: () => chart.send({ type: 'person.spoke' }),
    hold() {
      let held = true
      if (holds++ === 0) chart.send({ type: 'hold' })
      return () => {
        if (held && --holds === 0) chart.send({ type: 'release' })
        held = false
      }
    },
    close,
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null | undefined)?.then === 'function'
}
