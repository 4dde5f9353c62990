// What docs/reference/registry.md says that a user sees of one job. It imports nothing.

export const limits = { timeoutMs: 1000, stopTimeoutMs: 200, promoteAfterMs: 100 }
const timedOut = `timed out after ${limits.timeoutMs} ms`

/** `play` makes a move at a time, and gives what is heard, in order. `facts` is what can be asked for afterwards. */
export class JobContract {
  status = 'running'
  ownJobs = []
  /** The work's outcome, which waits for the job's own jobs. */
  outcome
  isDetached = false
  #detail
  #finishedAt
  #interruption
  #reported = false
  #teardown
  #heard = []
  #now

  constructor({ inForeground, persists }) {
    this.isListed = !inForeground
    this.inForeground = inForeground
    this.persists = persists
    if (this.isListed) this.#heard.push('started: running, slot taken')
  }

  get isLive() {
    return this.#finishedAt === undefined && !this.isDetached
  }

  get facts() {
    const { status, isListed, isLive, inForeground } = this
    const ending = { status, detail: this.#detail, finishedAt: this.#finishedAt }
    const answer = isLive ? 'pending' : this.#reported ? 'rejected: AbortError' : ending
    // Only of work that outlives its host does the next host need to know that it was asked to stop.
    const stored = isLive && !this.persists ? 'live' : status
    return {
      wait: isListed ? (isLive ? 'pending' : ending) : undefined,
      call: inForeground ? (isListed ? { status: 'running' } : answer) : undefined,
      stored: isListed && this.#teardown !== 'disposal' ? stored : undefined,
    }
  }

  play(move, now) {
    this.#now = now
    this.#moves[move]()
    return this.#heard.splice(0)
  }

  #moves = {
    begin: () => {},
    kill: () => this.#stop('not needed', { reports: true }),
    'abort the call': () => this.#stop('the call was aborted', { reports: true }),
    interrupt: () => this.#stop('user left'),
    'interrupt again': () => this.#stop('host restarts'),
    deadline: () => this.#stop(timedOut),
    'deadline, and cancel throws': () => this.#cancelThrows(timedOut),
    'disposal, and cancel throws': () => {
      this.#teardown = 'disposal'
      this.#cancelThrows('owner disposed')
    },
    overdue: () => this.#giveUp(`still stopping after ${limits.stopTimeoutMs} ms`),
    completed: () => this.#workEnds('completed', 'exit code: 3'),
    killed: () => this.#workEnds('killed'),
    failed: () => this.#workEnds('failed', 'no disk'),
    promote: () => {
      this.isListed = true
      this.#heard.push('started: running, slot taken')
    },
    'own job starts': () => this.ownJobs.push({ isCancelled: false }),
    'own job goes': () => {
      this.#cancelOwn(this.ownJobs.splice(0, 1))
      if (this.outcome && this.isLive && this.ownJobs.length === 0) this.#settle(...this.outcome)
    },
    shutdown: () => {
      this.#teardown = 'shutdown'
      if (!this.persists) return this.#stop('the host shut down')
      this.isDetached = true
      this.#heard.push('detach')
      this.#cancelOwn(this.ownJobs)
      this.#heard.push('detached: running, no start', 'removed: earlier', 'removed: running, no start')
    },
  }

  #stop(reason, { reports = false } = {}) {
    this.#heard.push(`cancel: ${reason}`)
    if (reports) this.#reported = true
    else this.#interruption ??= reason
    this.#windDown()
  }

  #windDown() {
    this.status = 'stopping'
    this.#announce('stopping')
    this.#cancelOwn(this.ownJobs)
  }

  #cancelOwn(jobs) {
    const reason = this.#teardown === 'shutdown' ? 'registry disposed' : 'its parent job is ending'
    for (const job of jobs) {
      if (!job.isCancelled) this.#heard.push(`own job's cancel: ${reason}`)
      job.isCancelled = true
    }
  }

  #workEnds(status, detail) {
    this.outcome = [status, detail]
    if (this.ownJobs.length === 0) this.#settle(status, detail)
    else if (this.status === 'running') this.#windDown()
  }

  #cancelThrows(reason) {
    this.#heard.push(`cancel: ${reason}`)
    this.#giveUp(`${reason}, and cancel threw: stuck`)
  }

  #giveUp(why) {
    this.#cancelOwn(this.ownJobs)
    this.#settle('failed', `${why}; work may be orphaned`, { warns: true })
  }

  #settle(status, detail, { warns = false } = {}) {
    this.status = status
    this.#detail = [this.#interruption, detail].filter(Boolean).join('; ') || undefined
    this.#finishedAt = this.#now
    // A wait is pending, and is released before any listener runs. So is the slot freed.
    if (this.isListed) this.#reported = true
    this.#announce('ended')
    if (this.#teardown !== 'shutdown') this.#announce('done')
    // The cap is one record, and counts this one only now. A shutdown keeps all.
    if (this.isListed && this.#teardown !== 'shutdown') this.#heard.push('removed: earlier')
    if (warns) this.#heard.push(`warning: ${this.#detail}`)
    if (this.#teardown === 'shutdown') this.#heard.push('removed: earlier')
    if (this.#teardown) this.#announce('removed')
  }

  #announce(type) {
    const slot = this.#teardown ? 'no start' : this.isLive ? 'slot taken' : 'slot free'
    if (this.isListed)
      this.#heard.push(`${type}: ${this.status}, ${this.#reported ? 'reported, ' : ''}${slot}`)
  }
}
