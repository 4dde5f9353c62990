import { setTimeout as pause } from 'node:timers/promises'
import type { JobHooks, JobId, JobStart } from '../../actors/index.js'
import { attempt } from '../flow/attempt.js'
import { Host } from './host.js'
import { listed, type Referee } from './referee.js'
import { show } from './rules.js'
import type { Resource } from './tracing/resource.js'
import { areWellFormed, WatchedWork } from './watched-work.js'

/** The job of one trial, under one host after another. */
export class Subject<Input> {
  host: Host
  id: JobId | undefined
  work: WatchedWork | undefined
  startedAt = 0
  restarted = false
  /** The processes that went on without a host, and how many resources there had been by then. */
  #detached: { processes: Resource[]; resources: number } | undefined

  constructor(
    readonly referee: Referee<Input>,
    readonly willRestart: boolean,
  ) {
    this.host = new Host(referee, referee.check.openStore?.())
  }

  /** Gives what `run()` threw, if it did. */
  start(job: JobStart, disposeDuringRun: boolean): { threw: unknown } | undefined {
    const { referee, host } = this
    const { experience } = referee
    let ran = false
    const run: JobStart['run'] = (...given) => {
      ran = true
      const hooks = referee.run(() => job.run(...given))
      this.startedAt = performance.now()
      // Malformed hooks go to the registry as they are, which says what is wrong with them.
      if (!areWellFormed(hooks)) return hooks
      experience.takesInput ||= hooks.input !== undefined
      experience.persists ||= hooks.persistence !== undefined
      if (disposeDuringRun) void host.owner.dispose()
      return this.#watch(hooks)
    }
    try {
      if (host.store && experience.runs.length > 0)
        experience.storeLasts = host.store.lastNumber(job.kind) > 0
      this.id = host.start({ ...job, ...(typeof job?.run === 'function' && { run }) })
      return undefined
    } catch (threw) {
      if (!ran) referee.broke('declaration', show(threw), threw)
      return { threw }
    }
  }

  async restart(awayMs: number): Promise<void> {
    const { referee } = this
    const before = this.work!
    if (!before.hooks.persistence) return
    await this.host.shutDown()
    if (before.detached) await referee.expectLetGo()
    const processes = referee.ledger.open.filter((one) => one.kind === 'process' && !one.mayBeClosing?.())
    this.#detached ??= { processes, resources: referee.ledger.all.length }
    await pause(awayMs)
    before.hooks.log?.release()
    this.host = new Host(referee, referee.check.openStore!(), (reattach) => this.#reattach(reattach))
    this.restarted = true
    referee.experience.restarts++
    if (this.work !== before || !before.detached) return this.expectOneStart()
    referee.broke('survivesRestart', 'the next host did not re-attach it')
    // No host can stop it now.
    attempt(() => referee.run(() => before.hooks.cancel('the check has failed')))
    this.work = undefined
  }

  expectOneStart(): void {
    const { processes = [], resources } = this.#detached ?? {}
    const commands = processes.map((process) => process.describe())
    const again = this.referee.ledger.all.slice(resources).filter((one) => commands.includes(one.describe()))
    if (again.length > 0) this.referee.broke('startsOnce', `started a second time:${listed(again)}`)
  }

  /** After a violation, these may be out of every host's reach. */
  isDetached = (resource: Resource): boolean => this.#detached?.processes.includes(resource) ?? false

  #reattach(reattach: () => JobHooks): JobHooks {
    try {
      const hooks = this.referee.run(reattach)
      const isWhole = areWellFormed(hooks)
      const gave = isWhole ? 'hooks without persistence' : `${show(hooks)} instead of hooks`
      if (!isWhole || !hooks.persistence) this.referee.broke('survivesRestart', `reattach gave ${gave}`)
      return isWhole ? this.#watch(hooks) : hooks
    } catch (error) {
      this.referee.broke('survivesRestart', `reattach threw ${show(error)}`, error)
      throw error
    }
  }

  #watch(hooks: JobHooks): JobHooks {
    this.work = new WatchedWork(hooks, this.referee, this.willRestart ? 'registry' : 'reader')
    return this.work.standIn
  }
}
