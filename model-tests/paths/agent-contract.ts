const work = {
  gathering: 'gather',
  preparing: 'compact',
  requesting: 'request',
  concluding: 'conclude',
  calling: 'runCalls',
  cancelling: 'awaitCalls',
}

/** What the agent's chart should do, written without XState. `play` gives the effects of one move, in order. */
export class AgentContract {
  turn = 'idle'
  goal: object | undefined
  person = 'free'
  life = 'open'
  #maxSteps = 1
  #steps = 0
  #unread: string | false = false
  #awaited = false
  #effects = []

  get value() {
    const { turn, life } = this
    return life === 'open' ? { open: { turn: turn in work ? { busy: turn } : turn } } : life
  }

  /** What the context should hold. */
  get shown() {
    return [
      this.goal,
      this.person === 'asked' ? { id: 'Allow?' } : undefined,
      this.#unread,
      this.#awaited,
      this.#steps,
    ]
  }

  /** The invoked actors that should be running. */
  get running() {
    if (this.life !== 'open') return this.life === 'closing' ? ['owner', 'session', 'close'] : []
    return ['owner', 'session', work[this.turn]].filter(Boolean)
  }

  play(move) {
    if (this.life === 'open') this.#moves[move]()
    else if (move === 'gone') this.life = 'closed'
    if (this.life === 'open' && this.turn === 'idle') this.#doWhatIsDue()
    return this.#effects.splice(0)
  }

  #moves = {
    open: () => (this.#maxSteps = 2),
    'fail to read': () => this.#effects.push('crash unreadable'),
    speak: () => {
      this.#effects.push('obey user.message')
      this.#unread = 'message'
    },
    'speak blank': () => this.#effects.push('refuseMessage'),
    goal: () => this.#effects.push('obey goal.pause'),
    plugin: () => this.#effects.push('obey plugin.remove'),
    approval: () => this.#effects.push('obey approval.answer'),
    wake: () => (this.#unread ||= 'wake'),
    'await idle': () => (this.#awaited = true),
    'no work': () => this.turn === 'polling' && (this.turn = 'idle'),
    work: () => this.turn === 'polling' && ((this.#unread ||= 'wake'), this.#beginTurn()),
    news: () =>
      this.#effects.push(...(this.turn === 'polling' ? ['postpone'] : ['tellParent text', 'emit text'])),
    ask: () => (this.person = 'asked'),
    settle: () => (this.person = 'free'),
    close: () => (this.life = 'closing'),
    cancel: () => {
      this.#effects.push('obey cancel')
      if (this.turn in work) [this.turn, this.#unread] = ['cancelling', false]
      else this.turn = 'idle'
    },

    gathered: () => {
      this.#effects.push('beginStep')
      this.#steps++
      ;[this.turn, this.#unread] = ['preparing', false]
    },
    spent: () => ((this.#unread = false), this.#end('budget')),
    'fail early': () => ((this.#unread = false), this.#end('failed')),
    fit: () => (this.turn = 'requesting'),
    call: () => (this.turn = 'calling'),
    answer: () => (this.#unread ? this.#step() : (this.turn = 'concluding')),
    conclude: () => (this.#unread ? this.#step() : this.#end('answeredHi')),
    'go on': () => this.#step(),
    results: () => this.#step(),
    'wind down': () => this.#end('cancelled'),
    fail: () => this.#end('failed'),

    'show goal': () => (this.goal = { objective: 'Ship' }),
    'end goal': () => (this.goal = undefined),
  }

  #doWhatIsDue() {
    if (this.#unread) return this.#beginTurn()
    if (!this.#awaited || this.person === 'asked') return
    this.#effects.push('poll')
    ;[this.turn, this.#awaited] = ['polling', false]
  }

  #beginTurn() {
    this.#effects.push(`beginTurn ${this.#unread}`)
    ;[this.turn, this.#steps] = ['gathering', 0]
  }

  #step() {
    if (this.#steps < this.#maxSteps) this.turn = 'gathering'
    else this.#end('step-cap')
  }

  #end(reason) {
    this.#effects.push(`endTurn ${reason}`)
    this.turn = 'idle'
  }
}
