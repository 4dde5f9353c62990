// What docs/reference/registry.md and docs/contributing/charts.md say that a user sees of one job. It imports nothing.

export const limits = { timeoutMs: 10_000, stopTimeoutMs: 2000, promoteAfterMs: 1000 }
const timedOut = `timed out after ${limits.timeoutMs} ms`

const statusIn = { cancelling: 'stopping', finishing: 'stopping' }
const runningPhases = ['foreground', 'background', 'detaching']

/** `play` makes any move at any time, and gives what is heard, in order. `facts` is what can be asked for afterwards. */
export class JobContract {
  /** The innermost state, as an inspector sees it. */
  phase
  ownJobs = []
  /** The first outcome, which waits for the job's own jobs. */
  outcome
  #succeeded
  #ending
  #interruption
  #askedToStopAt
  #reported = false
  #isAborted = false
  #answer = 'pending'
  /** How the owner's teardown began. */
  #teardown
  #isShutDown = false
  #isOwnerGone = false
  #keepsEarlier = true
  #heard = []
  #entered = []
  #now
  #cancelThrows

  constructor({ inForeground = false, persists = false }) {
    this.phase = inForeground ? 'foreground' : 'background'
    this.isListed = !inForeground
    this.inForeground = inForeground
    this.persists = persists
    this.#announce('started')
  }

  get status() {
    return this.#ending?.status ?? statusIn[this.phase] ?? 'running'
  }

  get isLive() {
    return !this.#ending && this.phase !== 'detached'
  }

  get outlivesHost() {
    return this.persists && this.isListed
  }

  /** When the next timer is due. A job that has none is given the time for all of them. */
  get dueAt() {
    if (this.phase === 'foreground') return limits.promoteAfterMs
    if (this.#isRunning) return limits.timeoutMs
    if (this.phase === 'cancelling') return this.#askedToStopAt + limits.stopTimeoutMs
    return this.#now + limits.timeoutMs
  }

  get facts() {
    const { status, isListed, isLive, inForeground } = this
    // Only of work that outlives its host does the next host need to know that it was asked to stop.
    const stored = isLive && !this.persists ? 'live' : status
    const isErased = this.#isOwnerGone && this.#teardown === 'disposal'
    return {
      succeeded: this.#succeeded,
      wait: isListed ? (isLive ? 'pending' : (this.#ending ?? { status })) : undefined,
      call: inForeground ? this.#answer : undefined,
      stored: isListed && !isErased ? stored : undefined,
    }
  }

  play(move, now) {
    const [name, twist] = move.split(', and ')
    this.#now = now
    this.#cancelThrows = twist === 'cancel throws'
    this.#moves[name]()
    if (this.#teardown && !this.isLive && !this.#isOwnerGone) {
      this.#isOwnerGone = true
      this.#dropEarlier()
      this.#announce('removed')
    }
    return { heard: this.#heard.splice(0), entered: this.#entered.splice(0) }
  }

  #moves = {
    begin: () => {},
    kill: () => this.#request('not needed', { reports: true }),
    interrupt: () => this.#request('user left'),
    'interrupt again': () => this.#request('host restarts'),
    'abort the call': () => {
      if (!this.isListed && !this.#isAborted) this.#stop('the call was aborted', { reports: true })
      this.#isAborted = true
    },
    'time passes': () => {
      if (this.phase === 'foreground') this.#promote()
      else if (this.#isRunning) this.#stop(timedOut)
      else this.#moves['send overdue']()
    },
    completed: () => this.#decide('completed', 'exit code: 0', { succeeded: true }),
    'exit 1': () => this.#decide('completed', 'exit code: 1'),
    killed: () => this.#decide('killed', 'SIGTERM'),
    failed: () => this.#decide('failed', 'no disk'),
    'own job starts': () => {
      if (['foreground', 'background'].includes(this.phase)) this.ownJobs.push({ isCancelled: false })
      else this.#heard.push('refused: closed')
    },
    'own job goes': () => {
      this.#cancelOwn(this.ownJobs.splice(0, 1))
      if (this.ownJobs.length > 0) return
      if (this.phase === 'finishing') this.#end()
      if (this.phase === 'detaching') this.#detach()
    },
    disposal: () => {
      if (this.#teardown) return
      this.#teardown = 'disposal'
      this.#reported = true
      this.#stop('owner disposed', { reports: true })
    },
    shutdown: () => {
      this.#isShutDown = true
      if (this.#teardown) return
      this.#teardown = 'shutdown'
      this.#moves['send shutdown']()
    },

    // These are sent straight to the actor.
    'send stop': () => {
      if (!this.#isRunning) return
      this.#heard.push('cancel: by hand')
      this.#windDown('by hand')
      if (this.#cancelThrows) this.#giveUp('by hand, and cancel threw: stuck')
    },
    'send cancelled': () => this.#isUndecided && this.#windDown('already asked'),
    'send deadline': () => this.#isRunning && this.#stop(timedOut),
    'send overdue': () =>
      this.phase === 'cancelling' && this.#giveUp(`still stopping after ${limits.stopTimeoutMs} ms`),
    'send abandon': () => this.#giveUp('out of reach'),
    'send work.completed': () => this.#decide('completed', undefined, { succeeded: true }),
    'send work.unsuccessful': () => this.#decide('completed'),
    'send work.killed': () => this.#decide('killed'),
    'send work.failed': () => this.#decide('failed'),
    'send shutdown': () => {
      if (!this.#isRunning) return
      if (!this.outlivesHost) return this.#stop('the host shut down')
      this.#enter('detaching')
      this.#cancelOwn(this.ownJobs)
      if (this.ownJobs.length === 0) this.#detach()
    },
  }

  get #isRunning() {
    return runningPhases.includes(this.phase)
  }

  get #isUndecided() {
    return this.isLive && !this.outcome
  }

  #enter(phase) {
    if (phase !== this.phase) this.#entered.push((this.phase = phase))
  }

  #promote() {
    this.#enter('background')
    this.isListed = true
    this.#answer = { status: 'running' }
    this.#announce('started')
  }

  #detach() {
    this.#enter('detached')
    this.#heard.push('detach')
    this.#announce('detached')
  }

  /** A stop by id, which has a caller to refuse or to throw to. */
  #request(reason, { reports = false } = {}) {
    if (!this.isListed || this.#isOwnerGone) this.#heard.push('refused: unknown-job')
    else if (this.phase === 'detached') this.#heard.push('refused: closed')
    else if (this.#cancelThrows && this.#isUndecided) this.#heard.push(`cancel: ${reason}`, 'threw: stuck')
    else this.#stop(reason, { reports })
  }

  /** Work that has an outcome is not asked to stop. */
  #stop(reason, { reports = false } = {}) {
    this.#reported ||= reports
    if (!this.#isUndecided) return
    this.#heard.push(`cancel: ${reason}`)
    if (this.#cancelThrows) this.#giveUp(`${reason}, and cancel threw: stuck`)
    else this.#windDown(reports ? undefined : reason)
  }

  #windDown(interruption, phase = 'cancelling') {
    this.#interruption ??= interruption
    this.#askedToStopAt ??= this.#now
    this.#enter(phase)
    this.#announce('stopping')
    this.#cancelOwn(this.ownJobs)
  }

  #cancelOwn(jobs) {
    const reason = this.#isShutDown ? 'registry disposed' : 'its parent job is ending'
    for (const job of jobs) {
      if (!job.isCancelled) this.#heard.push(`own job's cancel: ${reason}`)
      job.isCancelled = true
    }
  }

  #giveUp(why) {
    this.#decide('failed', `${why}; work may be orphaned`, { warns: true })
  }

  /** Only the first outcome counts. */
  #decide(status, said?, { warns = false, succeeded = false } = {}) {
    if (!this.#isUndecided) return
    const reason = said?.includes(this.#interruption) ? undefined : this.#interruption
    const detail = [reason, said].filter(Boolean).join('; ') || undefined
    this.outcome = { status, detail }
    this.#succeeded = succeeded
    if (this.ownJobs.length === 0) this.#end()
    if (warns) this.#heard.push(`warning: ${detail}`)
    if (this.#isRunning) this.#windDown(undefined, 'finishing')
    else if (this.isLive) this.#enter('finishing')
  }

  #end() {
    this.#ending = { ...this.outcome, finishedAt: this.#now }
    this.#enter(this.status)
    if (!this.isListed) {
      const refusal = this.#isAborted ? 'AbortError' : this.#teardown && 'closed'
      this.#answer = refusal ? `rejected: ${refusal}` : this.#ending
      return
    }
    // A wait is pending, and is released before any listener runs. So is the slot freed.
    this.#reported = true
    this.#announce('ended')
    // A shutdown silences `onJobDone`, and keeps every record. Otherwise the cap is one, and counts this one only now.
    if (this.#isShutDown) return
    this.#announce('done')
    this.#dropEarlier()
  }

  #dropEarlier() {
    if (this.#keepsEarlier) this.#heard.push('removed: earlier')
    this.#keepsEarlier = false
  }

  #announce(type) {
    const slot = this.#teardown ? 'no start' : this.isLive ? 'slot taken' : 'slot free'
    if (this.isListed)
      this.#heard.push(`${type}: ${this.status}, ${this.#reported ? 'reported, ' : ''}${slot}`)
  }
}
