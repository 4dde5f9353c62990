// What docs/reference/registry.md says that a user sees of one owner whose limit is 1. It imports nothing.

export const stopTimeoutMs = 10_000

const numberOf = (name) => Number(name.split(' ')[1] ?? 0)
const asBegun = (a, b) => numberOf(a) - numberOf(b)

/** `play` makes a move and gives what is heard, in order. `facts` is what can be asked for afterwards. */
export class OwnerContract {
  /** The live jobs, and those in the foreground of a call, oldest first. */
  jobs: string[] = []
  calls: string[] = []
  /** The promises given to `awaitOnDispose` that have not settled. */
  promises = 0
  teardown
  #awaited = 0
  #isReplaced = false
  #isGone = false
  #records = ['earlier']
  #names = 0
  #heard = []

  get facts() {
    const { jobs, calls, teardown } = this
    const refusal = teardown === 'shutdown' ? 'closed' : (teardown || this.#isReplaced) && 'stale-owner'
    return {
      // An inspector sees each step of the teardown once.
      repeatedSteps: [],
      start: refusal || (jobs.length < 1 ? 'admitted' : 'limit-reached'),
      disposal: teardown && (this.#isGone ? 'resolved' : 'pending'),
      listed: this.#isGone ? [] : this.#records,
      stored: this.#isGone && teardown === 'disposal' ? [] : this.#records,
      inspected: this.#isGone ? undefined : { slots: jobs.length, attached: calls.length },
    }
  }

  play(move) {
    this.#moves[move]()
    if (this.teardown && !this.#isGone && this.jobs.length + this.calls.length + this.#awaited === 0) {
      this.#isGone = true
      this.#heard.push(...this.#records.toSorted(asBegun).map((name) => `removed ${name}`))
    }
    return this.#heard.splice(0)
  }

  #moves = {
    open: () => {},
    'open with a stored job': () => {
      this.jobs.push('restored')
      this.#records.push('restored')
    },
    start: () => {
      const { start } = this.facts
      if (start === 'admitted') this.#enlist(this.#run())
      else this.#heard.push(`refused: ${start}`)
    },
    call: () => {
      const { start } = this.facts
      if (start === 'closed' || start === 'stale-owner') this.#heard.push(`refused: ${start}`)
      else if (this.jobs.length + this.calls.length < 2) this.calls.push(this.#run())
      else this.#heard.push('refused: limit-reached')
    },
    promote: () => this.#enlist(this.calls.shift()),
    'job ends': () => this.#heard.push(`ended ${this.jobs.shift()}`),
    'call ends': () => {
      this.calls.shift()
      if (this.teardown) this.#heard.push('refused: closed')
    },
    replace: () => (this.#isReplaced = true),
    'promise is given': () => {
      this.promises++
      this.#awaited++
    },
    'promise comes too late': () => {},
    'promise settles': () => {
      this.promises--
      this.#awaited = Math.max(0, this.#awaited - 1)
    },
    overdue: () => {
      if (this.#awaited > 0) {
        this.#heard.push(`warning: owner alice: still busy after ${stopTimeoutMs} ms; work may be orphaned`)
      }
      this.#awaited = 0
    },
    disposal: () => this.#tearDown('disposal', 'all reported', 'owner disposed'),
    shutdown: () => this.#tearDown('shutdown', 'not all reported', 'the host shut down'),
  }

  #run() {
    const name = `job ${++this.#names}`
    this.#heard.push(`run ${name}`)
    return name
  }

  #enlist(name) {
    this.jobs.push(name)
    this.#records.push(name)
    this.#heard.push(`started ${name}`)
  }

  #tearDown(teardown, reported, reason) {
    if (this.teardown) return
    this.teardown = teardown
    this.#heard.push(`signal aborted: ${reported}, notices closed`)
    for (const name of [...this.jobs, ...this.calls].sort(asBegun)) {
      this.#heard.push(`cancel ${name}: ${reason}`)
      if (this.jobs.includes(name)) this.#heard.push(`stopping ${name}`)
    }
  }
}
