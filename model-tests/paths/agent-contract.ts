/** What the agent's chart should do, written without XState. `play` gives the effects of one move, in order. */
export class AgentContract {
  turn = 'idle'
  goal = 'none'
  person = 'free'
  life = 'open'
  #round = 0
  #steps = 0
  #unread = false
  #effects = []
  #limits

  constructor({ goal, ...limits }) {
    this.#limits = limits
    if (goal) [this.goal, this.#round] = ['paused', goal.round]
  }

  get value() {
    const { turn, goal, person, life } = this
    return life === 'open' ? { open: { turn: turn === 'idle' ? turn : { busy: turn }, goal, person } } : life
  }

  /** The invoked actors that should be running. */
  get running() {
    if (this.life !== 'open') return this.life === 'closing' ? ['owner', 'session', 'close'] : []
    const work = {
      preparing: 'compact',
      requesting: 'request',
      calling: 'runCalls',
      cancelling: 'awaitCalls',
    }
    return ['owner', 'session', work[this.turn], this.person === 'asked' && 'holdWakeUps'].filter(Boolean)
  }

  play(move) {
    if (this.life === 'open') this.#moves[move]()
    else if (move === 'gone') this.life = 'closed'
    if (this.life === 'open' && this.turn === 'idle') this.#doWhatIsDue()
    return this.#effects.splice(0)
  }

  #moves = {
    speak: () => {
      this.#effects.push('recordMessage Hello')
      this.#unread = true
    },
    wake: () => (this.#unread = true),
    'speak blank': () => this.#effects.push('emit refused'),
    'set blank': () => this.#effects.push('emit refused'),
    news: () => this.#effects.push('tellParent text', 'emit text'),
    ask: () => (this.person = 'asked'),
    settle: () => (this.person = 'free'),
    close: () => (this.life = 'closing'),
    cancel: () => {
      if (this.turn !== 'idle') [this.turn, this.#unread] = ['cancelling', false]
      this.#changeGoal(['active'], 'paused')
    },

    fit: () => (this.turn = 'requesting'),
    call: () => (this.turn = 'calling'),
    answer: () => (this.#unread ? this.#step() : this.#end('answered')),
    'pause reply': () => this.#step(),
    results: () => this.#step(),
    'wind down': () => this.#end('cancelled'),
    fail: () => {
      this.#end('failed')
      this.#changeGoal(['active'], 'paused')
    },

    set: () => {
      this.#round = 0
      this.#changeGoal([this.goal], 'active')
    },
    resume: () => {
      const changed = this.#changeGoal(['paused', 'blocked'], 'active')
      if (changed && this.#round >= this.#limits.maxRounds) this.#round = 0
    },
    pause: () => this.#changeGoal(['active'], 'paused'),
    block: () => this.#changeGoal(['active'], 'blocked'),
    complete: () => this.#changeGoal(['active'], 'completed', 'none'),
    drop: () => this.#changeGoal(['active', 'paused', 'blocked'], 'cancelled', 'none'),
  }

  #changeGoal(from, status, next = status) {
    if (!from.includes(this.goal)) return false
    this.goal = next
    this.#effects.push(`recordGoal ${status}`)
    return true
  }

  #doWhatIsDue() {
    if (this.#round >= this.#limits.maxRounds) this.#changeGoal(['active'], 'paused')
    if (!this.#unread) {
      if (this.goal !== 'active' || this.person === 'asked') return
      this.#effects.push(`beginRound ${++this.#round}`)
    }
    this.#effects.push('beginTurn')
    this.#steps = 0
    this.#step()
  }

  #step() {
    if (this.#steps++ === this.#limits.maxSteps) return this.#end('step-cap')
    this.#effects.push('beginStep')
    this.turn = 'preparing'
    this.#unread = false
  }

  #end(reason) {
    this.#effects.push(`endTurn ${reason}`)
    this.turn = 'idle'
  }
}
