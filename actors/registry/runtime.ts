import type { Actor } from 'xstate'
import { mayTouch } from '../../machines/access.js'
import type { JobId } from '../../machines/contract/job.js'
import type { Owner } from '../../machines/contract/owner.js'
import type { Clock } from '../../machines/contract/registry.js'
import type { registryMachine } from '../../machines/registry-machine.js'
import { describe } from '../../machines/validation.js'
import { JobError } from '../job-error.js'
import type { JobRecord } from './job-record.js'
import { Journal } from './journal.js'
import { Owners } from './owners.js'
import { Scope } from './scope.js'
import type { Settings } from './settings.js'

/** The mutable tables beside a registry actor. They stay out of its context, where each change would copy them. */
export class Runtime {
  readonly jobs = new Map<JobId, JobRecord>()
  readonly lastIds = new Map<string, number>()
  readonly rootScope = new Scope(undefined)
  readonly journal: Journal | undefined
  readonly owners: Owners
  /** Numbers starts and endings, so that they can be ordered whatever the clock says. */
  sequence = 0
  /** Where numbering begins. A restored registry begins above every id that its original gave out. */
  idFloor = 0
  started = false
  disposal: Promise<void> | undefined

  constructor(
    readonly actor: Actor<typeof registryMachine>,
    readonly settings: Settings,
    readonly clock: Clock,
  ) {
    this.journal = settings.store && new Journal(settings.store, settings.warn)
    this.owners = new Owners(this.rootScope, this.journal)
  }

  lastNumber(kind: string): number {
    return this.lastIds.get(kind) ?? this.idFloor
  }

  /** The fence. Every operation on a job finds it here. */
  lookUp(id: JobId, caller: Owner | undefined): JobRecord {
    const job = this.jobs.get(id)
    if (!job) {
      throw new JobError('unknown-job', `unknown job ${describe(id)}; list the jobs to see which ids exist`)
    }
    if (!mayTouch(this.owners.recordOf(caller), job.owner)) {
      throw new JobError(
        'foreign-job',
        `job ${id} belongs to another session; only its owner, given as the caller, can reach it`,
      )
    }
    return job
  }
}
