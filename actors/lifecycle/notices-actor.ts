import type { Endings, NoticeOptions, Notices } from '../../machines/contract/notices.js'
import {
  defaultMaxWakes,
  noticesEffects,
  noticesMachine,
  wakeDelayMs,
} from '../../machines/notices-machine.js'
import { describe, rules, type Rule } from '../../machines/validation.js'
import { createChild } from '../xstate/actor-tree.js'
import { countAsDropped } from './retention.js'
import { ChartRunner, withEffects, type Effects } from '../xstate/chart-runner.js'
import { checked } from '../job-error.js'
import { startTimer } from '../timer.js'
import type { JobRecord, OwnerRecord } from '../state/records.js'
import type { Runtime } from '../state/runtime.js'

const logic = withEffects(noticesMachine, noticesEffects)
const largestBatch = 20
const deliveries: Rule = {
  expected: "'wakeup' or 'quiet'",
  test: (value) => value === 'wakeup' || value === 'quiet',
}

/** Starts an owner's notices actor, in place of any that it had. The chart says when; this does the telling. */
export function openNotices(runtime: Runtime, owner: OwnerRecord, options: NoticeOptions<Endings>): Notices {
  const { wake, delivery = 'wakeup', maxWakes = defaultMaxWakes } = options
  if (wake !== undefined) checked('wake', wake, rules.function)
  checked('delivery', delivery, deliveries)
  checked('maxWakes', maxWakes, rules.count)
  owner.notices?.close()

  const input = { maxWakes: wake && delivery === 'wakeup' ? maxWakes : 0 }
  const actor = createChild(owner.chart.actor, 'notices', logic, input)
  const chart = new ChartRunner(actor, (name: keyof typeof effects) => effects[name](), runtime.settings.warn)
  let holds = 0
  let clearTimer: (() => void) | undefined

  const undelivered = () => [...owner.unreported].filter((job) => !job.isBeingDelivered)
  const flags = new Map<JobRecord, { isDue: () => boolean; evenIfEnded: boolean }>()
  const flagged = () => {
    for (const [job, { isDue, evenIfEnded }] of flags) {
      const isRunning = job.status === 'running' && job.live
      if (!(isRunning || evenIfEnded) || !isDue()) flags.delete(job)
    }
    return [...flags]
  }
  const owed = () =>
    chart.state.status === 'active' ? undelivered().length + owner.droppedUnreported + flagged().length : 0
  const remind = () => (owed() > 0 ? chart.send({ type: 'job.ended' }) : undefined)
  const endingsOf = (batch: JobRecord[]): Endings => {
    const dropped = owner.droppedUnreported
    const raised = flagged().map(([job]) => job.snapshot())
    owner.droppedUnreported = 0
    flags.clear()
    return Object.assign(
      batch.map((job) => job.snapshot()),
      dropped > 0 && { dropped },
      raised.length > 0 && { flagged: raised },
    )
  }

  const effects: Effects<typeof noticesEffects, []> = {
    startTimer() {
      const due = () => chart.send({ type: 'due', owed: owed() })
      clearTimer = startTimer(runtime.clock, wakeDelayMs(chart.state.context), due)
    },
    clearTimer: () => clearTimer?.(),
    wake() {
      const batch = undelivered().slice(0, largestBatch)
      const raised = flagged()
      const endings = endingsOf(batch)
      for (const job of batch) job.isBeingDelivered = true
      const delivered = (): void => {
        for (const job of batch) job.markReported()
        chart.send({ type: 'wake.delivered', owed: owed() })
      }
      const failed = (error: unknown): void => {
        for (const job of batch) {
          job.isBeingDelivered = false
          if (!job.reported && !owner.jobs.has(job) && owner.isOpen) countAsDropped(runtime, job)
        }
        for (const [job, flag] of raised) flags.set(job, { ...flag, isDue: () => true })
        owner.droppedUnreported += endings.dropped ?? 0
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
    'ownerListeners',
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
      const batch = undelivered().slice(0, largestBatch)
      for (const job of batch) job.markReported()
      const endings = endingsOf(batch)
      chart.send({ type: 'taken', owed: owed() })
      return endings
    },
    flag(id, isDue, { evenIfEnded = false } = {}) {
      checked('isDue', isDue, rules.function)
      checked('evenIfEnded', evenIfEnded, rules.flag)
      flags.set(runtime.lookUp(id, owner.handle), { isDue, evenIfEnded })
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
