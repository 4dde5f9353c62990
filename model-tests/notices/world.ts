import { createJobRegistry } from 'xstate-jobs'
import { flush, handJob } from '../../test/support/core.js'
import { VirtualClock } from '../virtual-clock.js'

/**
 * Real notices beside a ledger of what the host knows, which shares no code with the chart. Every move checks the
 * guarantees. `wake` is what the host's wake does: it `returns`, `throws` or `pends`.
 */
export class World {
  /** Unreported endings that no wake is carrying, oldest first. */
  owed = []
  story = ''
  #clock = new VirtualClock()
  #warnings = []
  #broken = []
  #holds = []
  #unreported = []
  #busy = false
  #disposed = false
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

  constructor({ wake, maxWakes = 3, delivery = 'wakeup', inspect }) {
    this.#wake = wake
    this.#maxWakes = delivery === 'quiet' ? 0 : maxWakes
    const onWarning = (message) => this.#warnings.push(message)
    this.#jobs = createJobRegistry({ clock: this.#clock, onWarning, inspect })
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
      time: this.#clock.timers.size > 0,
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
      [...this.#clock.timers].map(({ dueMs }) => dueMs - this.#clock.now()),
      [this.#busy, this.#disposed, Boolean(this.#pending)],
      [this.#holds.length, this.#wakesInARow, this.#failuresInARow],
    ]
  }

  async play(move) {
    this.story += ` ${move}`
    await this.#moves[move]()
    const timers = this.#clock.timers.size
    if (!this.#mayWake) this.#check('no timer runs unless a wake is allowed', timers, 0)
    else if (this.owed.length > 0) this.#check('one timer runs while a wake is owed', timers, 1)
    const failures = this.#warnings.map((warning) => warning.includes('wake failed'))
    this.#check('each failure is warned of', failures, Array(this.#failures).fill(true))
    const unreported = this.#disposed ? [] : this.#jobs.list(this.#owner).filter((job) => !job.reported)
    this.#check('only what was told or read is reported', idsOf(unreported), this.#unreported)
    if (this.#broken.length > 0) throw new Error(`after${this.story}: ${this.#broken.join('; ')}`)
  }

  /** Lifts every obstacle, sees everything told, and tears down. */
  async finish() {
    for (const move of ['returns', 'resolve', 'idle', ...this.#holds.map(() => 'release')])
      await this.play(move)
    while (this.owed.length > 0) {
      for (const move of this.#maxWakes > 0 ? ['speak', 'time'] : ['take']) await this.play(move)
    }
    await this.play('take')
    await this.play('dispose')
    await this.#jobs.dispose()
  }

  #moves = {
    settle: async () => {
      if (this.#disposed) return
      const id = await this.#runJob(this.#owner)
      this.#unreported.push(id)
      this.owed.push(id)
    },
    neighbour: () => this.#runJob(this.#neighbour),
    read: () => {
      const id = this.owed.shift() ?? this.#unreported[0]
      if (!id) return
      this.#jobs.read(id, this.#owner)
      this.#unreported = this.#unreported.filter((other) => other !== id)
    },
    take: () => {
      const taken = idsOf(this.#notices.take() ?? [])
      this.#check('take gives what is owed', taken, this.owed.splice(0, 20))
      this.#told(taken)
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
    time: () => {
      const [timer] = this.#clock.timers
      const calls = this.#calls + Number(this.#mayWake && this.owed.length > 0)
      this.#clock.advance(timer ? timer.dueMs - this.#clock.now() : 60_000)
      this.#check('nothing is stranded', this.#calls, calls)
    },
    returns: () => (this.#wake = 'returns'),
    throws: () => (this.#wake = 'throws'),
    pends: () => (this.#wake = 'pends'),
    resolve: () => this.#pending?.(true),
    reject: () => this.#pending?.(false),
    dispose: async () => {
      if (this.#disposed) return
      const live = handJob({ owner: this.#owner })
      this.#jobs.start(live.job)
      this.#disposed = true
      this.owed = []
      this.#unreported = []
      const disposal = this.#owner.dispose()
      await live.settle({ status: 'killed' })
      await disposal
    },
  }

  get #mayWake() {
    const withinBudget = this.#wakesInARow < this.#maxWakes && this.#failuresInARow < 5
    return withinBudget && !this.#busy && this.#holds.length === 0 && !this.#pending && !this.#disposed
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
    this.#wakesInARow = Math.max(0, this.#wakesInARow - 1)
    this.owed = [...this.#unreported]
  }

  #told(ids) {
    this.#unreported = this.#unreported.filter((id) => !ids.includes(id))
  }

  async #runJob(owner) {
    const { job, settle } = handJob({ owner })
    const id = this.#jobs.start(job)
    await settle()
    return id
  }

  /** A throw inside `wake` would count as a failed delivery, so faults are collected and thrown by `play`. */
  #check(guarantee, actual, expected) {
    const [got, wanted] = [actual, expected].map((value) => JSON.stringify(value))
    if (got !== wanted) this.#broken.push(`"${guarantee}" is broken: got ${got}, expected ${wanted}`)
  }
}

const idsOf = (jobs) => jobs.map(({ id }) => id)
