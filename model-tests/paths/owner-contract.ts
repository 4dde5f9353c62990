// What docs/reference/registry.md says that a user sees of one owner whose limit is 1, and of its shares. It imports
// nothing.

export const stopTimeoutMs = 10_000
export const shareReason = 'unplugged'

/** The owner, or a share of it. */
class Handle {
  /** The promises given to `awaitOnDispose` that have not settled, and how many of them are still awaited. */
  promises = 0
  awaited = 0
  teardown
  isReplaced = false
  isGone = false
}

/**
 * `play` makes any move at any time, and gives what is heard, in order. `facts` is what can be asked for afterwards.
 * Moves are made with the `subject`, which is the owner or a share, unless they name another handle.
 */
export class OwnerContract {
  owner = new Handle()
  /** The shares that were opened beside the subject, and have not been told to go. */
  otherShares = []
  /** The live jobs as they began. */
  live: { name: string; handle: Handle; inForeground?: boolean }[] = []
  #shares = []
  #isShutDown = false
  #disposing
  #records = ['earlier']
  #names = 0
  #heard = []

  constructor({ isShare = false }) {
    this.subject = isShare ? new Handle() : this.owner
    if (isShare) this.#shares.push(this.subject)
  }

  get jobs() {
    return this.live.filter(({ inForeground }) => !inForeground)
  }

  get calls() {
    return this.live.filter(({ inForeground, handle }) => inForeground && handle === this.subject)
  }

  get facts() {
    const { owner, jobs, live } = this
    return {
      // An inspector sees each step of the teardown once.
      repeatedSteps: [],
      start: this.#refusalOf(this.subject) ?? (jobs.length < 1 ? 'admitted' : 'limit-reached'),
      disposal: this.#disposing && (this.#disposing.isGone ? 'resolved' : 'pending'),
      listed: owner.isGone ? [] : this.#records,
      stored: owner.isGone && owner.teardown === 'disposal' ? [] : this.#records,
      // The jobs of a share count in its owner.
      inspected: owner.isGone ? undefined : { slots: jobs.length, foreground: live.length - jobs.length },
    }
  }

  play(move) {
    this.#moves[move]()
    const isIdle = (handle) =>
      handle.teardown && handle.awaited === 0 && !this.live.some((job) => job.handle === handle)
    for (const share of this.#shares) share.isGone = Boolean(isIdle(share))
    if (!this.owner.isGone && isIdle(this.owner) && this.#shares.every(({ isGone }) => isGone)) {
      this.owner.isGone = true
      this.#heard.push(...this.#records.toSorted(asBegun).map((name) => `removed ${name}`))
    }
    return this.#heard.splice(0)
  }

  #moves = {
    open: () => {},
    'open with a stored job': () => {
      this.live.push({ name: 'restored', handle: this.owner })
      this.#records.push('restored')
    },
    start: () => {
      const { start } = this.facts
      if (start === 'admitted') this.#enlist(this.#run(this.subject))
      else this.#heard.push(`refused: ${start}`)
    },
    call: () => this.#call(this.subject),
    'the owner calls': () => this.#call(this.owner),
    // A call that has been asked to stop stays in the foreground.
    promote: () => this.calls[0] && !this.subject.teardown && this.#enlist(this.calls[0]),
    'job ends': () => this.#end(this.jobs[0]),
    'call ends': () => this.#end(this.calls[0]),
    "the owner's call ends": () => this.#end(this.live[0]),
    replace: () => {
      if (this.#isShutDown) this.#heard.push('refused: closed')
      else this.owner.isReplaced = true
    },
    'promise is given': () => this.#await(this.subject),
    'promise settles': () => {
      this.subject.promises = Math.max(0, this.subject.promises - 1)
      this.subject.awaited = Math.max(0, this.subject.awaited - 1)
    },
    overdue: () => [this.owner, ...this.#shares].forEach((handle) => this.#giveUp(handle)),
    'a busy share opens': () => {
      const share = Object.assign(new Handle(), { teardown: this.owner.teardown })
      this.#await(share)
      this.#shares.push(share)
      this.otherShares.push(share)
    },
    'the busy share goes': () =>
      Object.assign(this.otherShares.shift() ?? {}, { teardown: 'disposal', awaited: 0 }),
    disposal: () => this.#tearDown((this.#disposing = this.subject), 'disposal'),
    "the owner's disposal": () => this.#tearDown((this.#disposing = this.owner), 'disposal'),
    shutdown: () => {
      this.#isShutDown = true
      this.#tearDown((this.#disposing = this.owner), 'shutdown')
    },

    // These are sent straight to the actor.
    'send dispose': () => this.#tearDown(this.subject, 'disposal'),
    'send suspend': () => this.#tearDown(this.subject, 'shutdown'),
    'send replace': () => (this.subject.isReplaced = true),
    'send promise.overdue': () => this.#giveUp(this.subject),
  }

  #refusalOf(handle) {
    if (this.#isShutDown) return 'closed'
    const isStale = [handle, this.owner].some(({ teardown, isReplaced }) => teardown || isReplaced)
    return isStale ? 'stale-owner' : undefined
  }

  #call(handle) {
    const refusal = this.#refusalOf(handle) ?? (this.live.length < 2 ? undefined : 'limit-reached')
    if (refusal) this.#heard.push(`refused: ${refusal}`)
    else this.#run(handle)
  }

  #run(handle) {
    const job = { name: `job ${++this.#names}`, handle, inForeground: true }
    this.live.push(job)
    this.#heard.push(`run ${job.name}`)
    return job
  }

  #enlist(job) {
    job.inForeground = false
    this.#records.push(job.name)
    this.#heard.push(`started ${job.name}`)
  }

  #end(job) {
    if (!job) return
    this.live.splice(this.live.indexOf(job), 1)
    if (!job.inForeground) this.#heard.push(`ended ${job.name}`)
    else if (this.owner.teardown) this.#heard.push('refused: closed')
  }

  /** A promise that is given during the teardown comes too late. */
  #await(handle) {
    if (handle.teardown) return
    handle.promises++
    handle.awaited++
  }

  #giveUp(handle) {
    if (!handle.teardown || handle.awaited === 0) return
    handle.awaited = 0
    this.#heard.push(`warning: owner alice: still busy after ${stopTimeoutMs} ms; work may be orphaned`)
  }

  /** The shares go first. A share that goes alone stops only the jobs that were started with it. */
  #tearDown(handle, teardown) {
    if (handle.teardown) return
    handle.teardown = teardown
    if (handle === this.owner) {
      this.#heard.push(
        `signal aborted: ${teardown === 'disposal' ? 'all' : 'not all'} reported, notices closed`,
      )
      for (const share of this.#shares) this.#tearDown(share, teardown)
    } else if (handle === this.subject) this.#heard.push(`share's signal aborted: ${shareReason}`)

    const disposed = this.owner.teardown ? 'owner disposed' : shareReason
    for (const { name, inForeground } of this.live.filter((job) => job.handle === handle)) {
      this.#heard.push(`cancel ${name}: ${teardown === 'shutdown' ? 'the host shut down' : disposed}`)
      if (!inForeground) this.#heard.push(`stopping ${name}`)
    }
  }
}

const numberOf = (name) => Number(name.split(' ')[1] ?? 0)
const asBegun = (a, b) => numberOf(a) - numberOf(b)
