import { MockLanguageModelV3 } from 'ai/test'
import { expect } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { createAgent, defaultPreset, openSessionLog, requestAfter } from 'xstate-jobs/agent'
import { createFakeJob, createVirtualClock } from 'xstate-jobs/testing'
import * as z from 'zod'
import { flush } from '../../test/support/core.js'

const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } }
const childTask = 'The task of a child.'

/** A real agent whose model, person, tool, jobs and clock wait for moves. It checks the guarantees as it goes. */
export class World {
  /** The situations that the moves have led to, so that a test can tell that it was not vacuous. */
  met
  #clock = createVirtualClock()
  #jobs = createJobRegistry({ clock: this.#clock })
  #log = openSessionLog()
  #waiting = { parent: [], child: [], person: [], tool: [], plugin: [] }
  #approved = new Set()
  #broken = []
  #turnsBegun = 0
  #turnsEnded = 0
  #calls = 0
  #closed = false
  /** Each life of the plugin `extra`, and the jobs that it started. */
  #lives = []
  #requests = []
  #agent

  constructor(limits, met) {
    this.met = met
    const act = {
      effect: 'runs',
      inputSchema: z.object({}),
      execute: (_input, { toolCallId, abortSignal }) => {
        this.met.add('a call runs')
        if (!this.#approved.delete(toolCallId)) this.#broken.push('a call ran unapproved, or twice')
        return this.#wait('tool', abortSignal)
      },
    }
    const doGenerate = ({ prompt, tools = [], abortSignal }) => {
      if (this.#closed) this.#broken.push('a request after close')
      const isChild = prompt.find(({ role }) => role === 'user')?.content[0].text === childTask
      if (!isChild) {
        const system = prompt[0].role === 'system' ? prompt[0].content : ''
        this.#requests.push({ system, tools: tools.map(({ name }) => name), after: this.#log.entries.length })
      }
      return this.#wait(isChild ? 'child' : 'parent', abortSignal)
    }
    this.#agent = createAgent({
      ...limits,
      id: 'parent',
      model: new MockLanguageModelV3({ doGenerate }),
      jobs: this.#jobs,
      log: this.#log,
      tools: { act },
      subagents: ['spawn'],
      onWarning: (message) => message.endsWith('it broke') || this.#broken.push(message),
      approve: ({ id, signal }) => this.#wait('person', signal, id),
    })
    this.#agent.on('turn.started', () => this.#turnsBegun++)
    this.#agent.on('turn.ended', () => this.#turnsEnded++)
    this.#agent.start()
  }

  moves = {
    speak: () => this.#send({ type: 'user.message', text: 'Hello' }),
    set: () => this.#send({ type: 'goal.set', objective: 'Ship' }),
    pause: () => this.#send({ type: 'goal.pause' }),
    resume: () => this.#send({ type: 'goal.resume' }),
    cancel: () => this.#send({ type: 'cancel' }),
    close: () => this.#end(() => this.#send({ type: 'close' })),
    stop: () => this.#end(() => this.#agent.stop()),

    plug: () => this.#send({ type: 'plugin.add', plugin: this.#extra() }),
    'plug slowly': () => this.#send({ type: 'plugin.add', plugin: this.#extra({ slow: true }) }),
    unplug: () => {
      if (this.#waiting.tool.some(({ id }) => id === 'extra')) this.met.add('a removal during its call')
      if (this.#waiting.parent.length > 0 && this.#lives.some(({ signal }) => !signal.aborted))
        this.met.add('a removal during a request')
      this.#send({ type: 'plugin.remove', name: 'extra' })
    },
    loaded: () => this.#waiting.plugin.shift()?.resolve(),
    'load fails': () => {
      if (this.#waiting.plugin.length > 0) this.met.add('a load that fails')
      this.#waiting.plugin.shift()?.reject(new Error('it broke'))
    },
    'drop goals': () => this.#send({ type: 'plugin.remove', name: 'goals' }),
    'drop jobs': () => this.#send({ type: 'plugin.remove', name: 'jobs' }),
    'renew all': () => defaultPreset.forEach((plugin) => this.#send({ type: 'plugin.add', plugin })),
    'call extra': () => this.#reply('parent', ['extra', {}], ['extra', {}]),

    answer: () => this.#reply('parent'),
    call: () => this.#reply('parent', ['act', {}], ['act', {}]),
    complete: () => this.#reply('parent', ['goal_report', { status: 'complete', summary: 'Shipped' }]),
    delegate: () =>
      this.#reply('parent', [
        'subagent_spawn',
        { description: 'Help', prompt: childTask, run_in_background: true },
      ]),
    fail: () => this.#waiting.parent.shift()?.reject(new Error('the model is down')),
    'child answers': () => this.#reply('child'),
    'child calls': () => this.#reply('child', ['act', {}]),

    approve: () => {
      const question = this.#waiting.person.shift()
      this.#approved.add(question?.id)
      question?.resolve(true)
    },
    decline: () => this.#waiting.person.shift()?.resolve(false),
    result: () => this.#waiting.tool.shift()?.resolve('done'),
    time: () => this.#clock.advance(25),
    'job ends': async () => {
      if (this.#closed) return
      const owner = this.#jobs.owners().find(({ id }) => id === 'parent')
      if (this.#jobs.list(owner).filter(({ finishedAt }) => finishedAt === undefined).length > 8) return
      const job = createFakeJob({ owner })
      this.#jobs.start(job)
      await job.settle()
    },
  }

  async play(move) {
    const [question] = this.#waiting.person
    const known = this.#log.entries.length
    const wasIdle = this.#agent.getSnapshot().matches({ open: { turn: 'idle' } })
    await this.moves[move]()
    await flush()

    const inputs = this.#log.entries.slice(known).filter(({ type }) => type === 'input')
    if (move === 'time' && inputs.length > 0) this.met.add('a wake')
    if (
      question &&
      question === this.#waiting.person[0] &&
      wasIdle &&
      !['speak', 'drop jobs', 'renew all'].includes(move)
    ) {
      this.met.add(`${move} while an idle agent asks`)
      expect(inputs, 'no wake and no round while a person is asked').toEqual([])
    }
    expect(this.#waiting.person.length, 'one question at a time').toBeLessThan(2)
    expect(this.#waiting.parent.length, 'one request at a time').toBeLessThan(2)
    expect(this.#broken).toEqual([])
    this.#checkPlugins()
    if (!this.#closed) this.#checkTurns()
  }

  async finish() {
    await this.play('close')
    await this.play('time')
    const story = this.#story()
    expect(story, 'every turn has an end').not.toMatch(/s[^.]*$/)
    expect(story.split('.').length - 1, 'and only one').toBeLessThanOrEqual(this.#turnsBegun)
    expect(story, "a person's message goes before a round").not.toMatch(/p[^sx]*g/)
    if (/p[^s]*\.s.*g/.test(story)) this.met.add('a message waits for the next turn')
    expect(Object.values(this.#waiting).flat()).toEqual([])
    expect(this.#agent.getSnapshot().status).toMatch(/done|stopped/)
    expect(this.#jobs.list()).toEqual([])
    await this.#jobs.dispose()
  }

  #checkTurns() {
    const story = this.#story()
    expect(story.split('.').length - 1, 'each end is told once').toBe(this.#turnsEnded)
    const idle = this.#agent.getSnapshot().matches({ open: { turn: 'idle' } })
    expect(this.#turnsBegun - this.#turnsEnded, 'an agent is idle when its last turn has ended').toBe(
      idle ? 0 : 1,
    )
    if (idle) expect(story, 'and the log says so').not.toMatch(/s[^.]*$/)
  }

  #checkPlugins() {
    const gone = this.#lives.filter(({ signal }) => signal.aborted)
    for (const { undone, job } of gone) {
      expect(
        [undone, job.cancels.length > 0],
        'a plugin that has gone is undone once, and its job has ended',
      ).toEqual([1, true])
    }
    const live = this.#lives.filter((life) => !gone.includes(life))
    expect(
      live.map(({ undone, job }) => undone + job.cancels.length),
      'at most one is loaded, and whole',
    ).toEqual(live.length > 0 ? [0] : [])
    for (const { system, tools, after } of this.#requests.splice(0)) {
      const rebuilt = requestAfter(this.#log.entries.slice(0, after))
      expect([rebuilt.system, rebuilt.tools.map(({ name }) => name)], 'the log holds each request').toEqual([
        system,
        tools,
      ])
      const offered = [tools.includes('extra'), system.includes('EXTRA')]
      expect(offered, 'a request has all of a loaded plugin, or none of it').toEqual(
        Array(2).fill(live.length > 0),
      )
    }
  }

  /** A plugin with a job, a tool, a prompt and a hook, none of which may act once it has gone. */
  #extra({ slow = false } = {}) {
    const setup = async (add, { jobs, owner }) => {
      const life = { signal: owner.signal, job: createFakeJob({ owner }), undone: 0 }
      const act = (what) => {
        if (owner.signal.aborted) this.#broken.push(`${what} of a plugin that had gone`)
      }
      jobs.start(life.job)
      this.#lives.push(life)
      add.undo(() => life.undone++)
      add.prompt('EXTRA')
      add.beforeStep(() => act('a hook'))
      if (slow) await this.#wait('plugin', owner.signal)
      const execute = (_input, { abortSignal }) => (act('a call'), this.#wait('tool', abortSignal, 'extra'))
      add.tool('extra', { inputSchema: z.object({}), execute })
    }
    return { name: 'extra', inherited: false, setup }
  }

  /**
   * The log as letters: person, goal round, step, and a full stop for a turn's end. `x` marks a turn that was cancelled,
   * or that a plugin kept from taking a step. The messages before it have had their turn, and wait for no other.
   */
  #story() {
    const letterOf = ({ type, from, text, reason, error }) => {
      if (type === 'input') return from === 'person' ? 'p' : text.startsWith('Round ') ? 'g' : ''
      if (type === 'turn.ended')
        return reason === 'cancelled' || error?.includes('failed to load') ? 'x.' : '.'
      return type === 'step' ? 's' : ''
    }
    return this.#log.entries.map(letterOf).join('')
  }

  #send(event) {
    if (this.#agent.getSnapshot().status === 'active') this.#agent.send(event)
  }

  #end(how) {
    if (this.#closed) return
    if (this.#waiting.tool.length > 0) this.met.add('an end during a call')
    this.#closed = true
    how()
  }

  #reply(to, ...calls) {
    const content = calls.map(([toolName, input]) => ({
      type: 'tool-call',
      toolCallId: `call-${++this.#calls}`,
      toolName,
      input: JSON.stringify(input),
    }))
    this.#waiting[to].shift()?.resolve({
      content: [{ type: 'text', text: 'So.' }, ...content],
      finishReason: { unified: calls.length > 0 ? 'tool-calls' : 'stop' },
      usage,
      warnings: [],
    })
  }

  #wait(who, signal, id) {
    return new Promise((resolve, reject) => {
      const entry = { id, resolve, reject }
      this.#waiting[who].push(entry)
      signal.addEventListener('abort', () => {
        this.#waiting[who] = this.#waiting[who].filter((other) => other !== entry)
        reject(signal.reason)
      })
    })
  }
}
