import { expect } from 'vitest'
import { createFakeJob, createVirtualClock } from 'xstate-jobs/testing'
import { flush } from '../../test/support/core.js'

/** From docs/reference/registry.md, by the number of wakes that have failed in a row. */
const delaysMs = [25, 250, 1000, 4000, 16_000]

/**
 * Real notices beside a ledger of what the host knows, which shares no code with the chart. Every move checks the
 * guarantees. `wake` is what the host's wake does: it `returns`, `throws` or `pends`.
 */
export class World {
  /** Unreported endings that no wake is carrying, oldest first. */
  owed = []
  story = ''
  #clock = createVirtualClock()
  #dueAt
  #warnings = []
  #broken = []
  #holds = []
  #unreported = []
  /** A read has withdrawn a notice, which the chart learns only when it next looks. */
  #wasRead = false
  #busy = false
  #disposed = false
  #closed = false
  #wakesInARow = 0
  #failuresInARow = 0
  #failures = 0
  #calls = 0
  #pending
  #wake
  #maxWakes
  #jobs
  #owner
  #notices
  #neighbour

  constructor({ createJobRegistry }, { wake, maxWakes = 3, delivery = 'wakeup' }) {
    this.#wake = wake
    this.#maxWakes = delivery === 'quiet' ? 0 : maxWakes
    const onWarning = (message) => this.#warnings.push(message)
    const setTimeout = (callback, delayMs) => (
      this.#timerSet(delayMs),
      this.#clock.setTimeout(callback, delayMs)
    )
    this.#jobs = createJobRegistry({ clock: { ...this.#clock, setTimeout }, onWarning })
    this.#jobs.attachController('test')
    this.#owner = this.#jobs.createOwner('alice')
    this.#neighbour = this.#jobs.createOwner('bob')
    this.#notices = this.#jobs.openNotices(this.#owner, {
      maxWakes,
      delivery,
      wake: (batch) => this.#woken(batch),
    })
  }

  /** The moves that can change something now. */
  get choices() {
    const open = !this.#disposed
    const possible = {
      settle: open,
      read: this.#unreported.length > 0,
      take: this.#unreported.length > 0,
      busy: open && !this.#busy,
      idle: this.#busy,
      hold: open && this.#holds.length === 0,
      release: this.#holds.length > 0,
      speak: this.#wakesInARow + this.#failuresInARow > 0,
      time: this.#clock.pendingTimers > 0,
      resolve: this.#pending,
      reject: this.#pending,
      dispose: open,
    }
    return Object.keys(possible).filter((move) => possible[move])
  }

  /** All that the ledger and the clock hold, without the jobs' ids. */
  get situation() {
    return [
      this.#unreported.map((id) => this.owed.includes(id)),
      this.#clock.pendingTimers && this.#dueAt - this.#clock.now(),
      [this.#busy, this.#disposed, Boolean(this.#pending)],
      [this.#holds.length, this.#wakesInARow, this.#failuresInARow],
    ]
  }

  async play(move) {
    this.story += ` ${move}`
    await this.#moves[move]()
    const timers = this.#clock.pendingTimers
    if (!this.#mayWake) this.#check('no timer runs unless a wake is allowed', timers, 0)
    else if (this.owed.length > 0) this.#check('one timer runs while a wake is owed', timers, 1)
    const failures = this.#warnings.map((warning) => warning.includes('wake failed'))
    this.#check('each failure is warned of', failures, Array(this.#failures).fill(true))
    const unreported = this.#disposed ? [] : this.#jobs.list(this.#owner).filter((job) => !job.reported)
    this.#check('only what was told or read is reported', idsOf(unreported), this.#unreported)
    if (this.#broken.length > 0) expect.fail(`after${this.story}: ${this.#broken.join('; ')}`)
  }

  /** Lifts every obstacle, sees everything told, and tears down. */
  async finish() {
    for (const move of ['returns', 'resolve', 'idle', ...this.#holds.map(() => 'release')])
      await this.play(move)
    // One more ending shows a wake too many, or too few, before a person restores the budget.
    for (const move of ['settle', 'time']) await this.play(move)
    while (this.owed.length > 0 && !this.#closed) {
      for (const move of this.#maxWakes > 0 ? ['speak', 'time'] : ['take']) await this.play(move)
    }
    await this.play('take')
    await this.play('dispose')
  }

  #moves = {
    settle: async () => {
      if (this.#disposed) return
      const job = createFakeJob({ owner: this.#owner })
      const id = this.#jobs.start(job)
      this.#unreported.push(id)
      this.owed.push(id)
      await job.settle()
    },
    neighbour: () => {
      const job = createFakeJob({ owner: this.#neighbour })
      this.#jobs.start(job)
      return job.settle()
    },
    read: () => {
      const id = this.owed.shift() ?? this.#unreported[0]
      if (!id) return
      this.#jobs.read(id, this.#owner)
      this.#wasRead = true
      this.#unreported = this.#unreported.filter((other) => other !== id)
    },
    take: () => {
      const owed = this.#closed ? [] : this.owed.splice(0, 20)
      const taken = idsOf(this.#notices.take() ?? [])
      this.#check('take gives what is owed', taken, owed)
      if (taken.length === 0) return
      this.#told(taken)
      if (this.owed.length === 0) this.#check('nothing is left due', this.#clock.pendingTimers, 0)
    },
    busy: () => ((this.#busy = true), this.#notices.busy()),
    idle: () => ((this.#busy = false), this.#notices.idle()),
    hold: () => this.#holds.push(this.#notices.hold()),
    release: () => this.#holds.shift()?.(),
    speak: () => {
      this.#wakesInARow = this.#failuresInARow = 0
      this.#notices.personSpoke()
    },
    tick: () => this.#clock.advance(10),
    time: async () => {
      const calls = this.#calls + Number(this.#mayWake && this.owed.length > 0)
      if (this.#clock.pendingTimers > 0) this.#wasRead = false
      await this.#clock.advance(this.#clock.pendingTimers > 0 ? this.#dueAt - this.#clock.now() : 60_000)
      this.#check('nothing is stranded', this.#calls, calls)
    },
    returns: () => (this.#wake = 'returns'),
    throws: () => (this.#wake = 'throws'),
    pends: () => (this.#wake = 'pends'),
    resolve: () => this.#pending?.(true),
    reject: () => this.#pending?.(false),
    close: () => ((this.#closed = true), this.#notices.close()),
    dispose: async () => {
      if (this.#disposed) return
      this.#jobs.start(createFakeJob({ owner: this.#owner }))
      this.#disposed = this.#closed = true
      this.owed = []
      this.#unreported = []
      void this.#owner.dispose()
      await flush()
    },
  }

  get #mayWake() {
    const withinBudget = this.#wakesInARow < this.#maxWakes && this.#failuresInARow < 5
    return withinBudget && !this.#busy && this.#holds.length === 0 && !this.#pending && !this.#closed
  }

  #timerSet(delayMs) {
    if (this.#disposed) return
    this.#dueAt = this.#clock.now() + delayMs
    const mayBeOwed = this.owed.length > 0 || this.#wasRead
    this.#check('a timer is set only for a wake that may be owed', this.#mayWake && mayBeOwed, true)
    this.#check('a wake is put off for longer after each failure', delayMs, delaysMs[this.#failuresInARow])
  }

  #woken(batch) {
    const ids = idsOf(batch)
    this.#check('a wake is allowed, and has news', this.#mayWake && ids.length > 0, true)
    this.#check('a wake carries what is owed', ids, this.owed.splice(0, 20))
    this.#calls++
    this.#wakesInARow++
    if (this.#wake === 'pends') {
      return new Promise((resolve, reject) => {
        this.#pending = (delivered) => {
          this.#wakeEnded(ids, delivered)
          if (delivered) resolve(undefined)
          else reject(new Error('offline'))
          return flush()
        }
      })
    }
    this.#wakeEnded(ids, this.#wake === 'returns')
    if (this.#wake === 'throws') throw new Error('offline')
    return undefined
  }

  #wakeEnded(ids, delivered) {
    this.#pending = undefined
    this.#failuresInARow = delivered ? 0 : this.#failuresInARow + 1
    if (delivered) return this.#told(ids)
    this.#failures++
    this.#wasRead ||= !this.#unreported.includes(ids[0])
    this.#wakesInARow = Math.max(0, this.#wakesInARow - 1)
    this.owed = [...this.#unreported]
  }

  #told(ids) {
    this.#wasRead = false
    this.#unreported = this.#unreported.filter((id) => !ids.includes(id))
  }

  /** A throw inside `wake` would count as a failed delivery, so faults are collected and thrown by `play`. */
  #check(guarantee, actual, expected) {
    const [got, wanted] = [actual, expected].map((value) => JSON.stringify(value))
    if (got !== wanted) this.#broken.push(`"${guarantee}" is broken: got ${got}, expected ${wanted}`)
  }
}

const idsOf = (jobs) => jobs.map(({ id }) => id)
