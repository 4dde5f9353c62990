import type { Owner } from '../../../actors/index.js'
import { inherit, internalsOf, storeAs } from '../../../actors/internal.js'
import { ownJobs, type ToolContext } from '../tools/context.js'
import { openJobTools, type JobTools, type JobToolsOptions } from '../tools/create-job-tools.js'
import type { NoticeBatch } from '../tools/notice-text.js'
import { jobLine } from '../tools/wording.js'

/** A client that does not say which conversation is calling has the one owner `mcp`. */
export const ownerIdOf = (conversationId?: string): string =>
  conversationId === undefined ? 'mcp' : `mcp:${conversationId}`

export const isConversationsOwner = (ownerId: string): boolean => ownerId.split(':')[0] === ownerIdOf()

const mostInheritedShown = 20

/** One model's owner, tools and notices. */
export class Conversation {
  /** What the client calls it, if it says. */
  id: string | undefined
  hasBegun = false
  /** Words that the model has yet to get, other than notices. */
  readonly owed: string[] = []
  /** Opens a turn. It is called only after `tools.notices.idle()`, which is for whoever sets this to call. */
  wake: ((batch: NoticeBatch) => unknown) | undefined
  readonly owner: Owner
  readonly tools: JobTools
  readonly context: ToolContext
  /** The stored jobs that came with the owner `mcp`. Nobody knows which conversation left them. */
  readonly #leftUnnamed: string[]
  /** What the next notice begins with. */
  readonly #inheritance: string[] = []

  /** `takeLeftBehind` gives the owner ids of the conversations that have gone, to the first that asks. */
  constructor(
    options: JobToolsOptions,
    readonly takeLeftBehind: (ownId: string) => string[],
  ) {
    const { jobTools, context } = openJobTools({ ...options, wake: (batch) => this.wake?.(batch) })
    this.owner = options.owner
    this.tools = jobTools
    this.context = context
    this.#leftUnnamed = this.owner.id === ownerIdOf() ? this.#jobIds() : []
    jobTools.notices.busy()
  }

  /**
   * Brings back this conversation's stored jobs, or else gives it those that others have left. When a window goes on to
   * another conversation, this is called again, and that one inherits the window's jobs.
   */
  begin(id: string | undefined): void {
    if (this.hasBegun && id === this.id) return
    const { runtime } = internalsOf(this.context.jobs)
    const record = runtime.handles.get(this.owner)!
    const ownId = ownerIdOf(id)
    const found = this.hasBegun ? this.#jobIds() : this.#leftUnnamed
    // An owner's own id was looked up as it was made. To look again would take the jobs of a server that is restarting.
    if (id !== undefined && ownId !== this.owner.id) inherit(runtime, record, [ownId])
    const left = this.hasBegun ? [] : inherit(runtime, record, this.takeLeftBehind(ownId))
    storeAs(record, ownId)
    this.id = id
    this.hasBegun = true
    this.#tellOfInherited([...found, ...left])
  }

  /** All that the model is owed, as blocks of text. From now on it counts as told. */
  takeNews(notice = this.tools.notices.take()): string[] {
    const aboutJobs = [...this.#inheritance.splice(0), notice?.text ?? []].flat().join('\n\n')
    return [...this.owed.splice(0), ...(aboutJobs ? [aboutJobs] : [])]
  }

  #jobIds(): string[] {
    return ownJobs(this.context).map(({ id }) => id)
  }

  #tellOfInherited(ids: string[]): void {
    const jobs = ownJobs(this.context).filter(
      (job) => ids.includes(job.id) && (job.finishedAt === undefined || !job.reported),
    )
    if (jobs.length === 0) return
    const heading = 'You have inherited these background jobs from an earlier conversation:'
    const rest = jobs.length > mostInheritedShown ? ['(job_list has more)'] : []
    this.#inheritance.push(
      [heading, ...jobs.slice(0, mostInheritedShown).map((job) => jobLine(job)), ...rest].join('\n'),
    )
  }
}
