import type { JobRegistry, Owner } from '../../../actors/index.js'
import type { InputProbe } from '../../process/input-probe.js'
import { Activity } from './activity.js'
import { extentOf, Shown } from './shown.js'
import type { UntoldLines } from './untold-lines.js'

interface Remembered {
  shown?: Shown
  activity?: Activity
  /** The size of its output, and since when it has been seen to have that size. */
  quiet?: { size: number; since: number }
  /** The size of its output when it was last given input. */
  answeredTo?: number
  /** Since that input, a wait or a notice has told of a prompt. */
  toldOfPrompt?: boolean
  /** Since that input, a wait or a notice has told that it is quiet. */
  toldOfQuiet?: boolean
  /** The size of its output when a reply last said that it waits for input. */
  repliedAt?: number
  probe?: InputProbe
  untoldLines?: UntoldLines
  /** The sockets that were listening just before it started, if these tools started it. */
  earlierSockets?: ReadonlySet<string> | undefined
  /** The whole input of the call of `bash` that started it. */
  bashInput?: object
  /** The job that `job_restart` put in its place. */
  restartedAs?: string
}

/** What the tools know of an owner's jobs, and the registry does not. */
export class JobMemory {
  #jobs = new Map<string, Remembered>()
  #tidyAt = 100

  constructor(
    readonly registry: JobRegistry,
    readonly owner: Owner,
  ) {}

  of(id: string): Remembered {
    const known = this.#jobs.get(id)
    if (known) return known
    if (this.#jobs.size >= this.#tidyAt) this.#forgetDropped()
    const remembered = {}
    this.#jobs.set(id, remembered)
    return remembered
  }

  shownOf(id: string): Shown {
    const remembered = this.of(id)
    if (remembered.shown) return remembered.shown
    remembered.shown = new Shown()
    // It may have been read before a restart, or through earlier tools.
    remembered.shown.add(0, extentOf({ jobs: this.registry, owner: this.owner, id }).cursor)
    return remembered.shown
  }

  activityOf(id: string): Activity {
    return (this.of(id).activity ??= new Activity(this.registry, this.owner, id))
  }

  #forgetDropped(): void {
    const ids = new Set(this.registry.list(this.owner).map(({ id }) => id))
    this.#jobs = new Map([...this.#jobs].filter(([id]) => ids.has(id)))
    this.#tidyAt = 100 + 2 * this.#jobs.size
  }
}
