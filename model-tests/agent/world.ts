import { MockLanguageModelV3 } from 'ai/test'
import { expect } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { createAgent, openSessionLog } from 'xstate-jobs/agent'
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
  #waiting = { parent: [], child: [], person: [], tool: [] }
  #approved = new Set()
  #broken = []
  #turnsEnded = 0
  #calls = 0
  #closed = false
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
    const doGenerate = ({ prompt, abortSignal }) => {
      if (this.#closed) this.#broken.push('a request after close')
      return this.#wait(prompt[1].content[0].text === childTask ? 'child' : 'parent', abortSignal)
    }
    this.#agent = createAgent({
      ...limits,
      id: 'parent',
      model: new MockLanguageModelV3({ doGenerate }),
      jobs: this.#jobs,
      log: this.#log,
      tools: { act },
      subagents: ['spawn'],
      approve: ({ id, signal }) => this.#wait('person', signal, id),
    })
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
    if (question && question === this.#waiting.person[0] && wasIdle && move !== 'speak') {
      this.met.add(`${move} while an idle agent asks`)
      expect(inputs, 'no wake and no round while a person is asked').toEqual([])
    }
    expect(this.#waiting.person.length, 'one question at a time').toBeLessThan(2)
    expect(this.#waiting.parent.length, 'one request at a time').toBeLessThan(2)
    expect(this.#broken).toEqual([])
    if (!this.#closed) this.#checkTurns()
  }

  async finish() {
    await this.play('close')
    await this.play('time')
    const story = this.#story()
    expect(story, 'every turn has one end').toMatch(/^[^s.]*(s[^.]*\.[^s.]*)*$/)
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
    expect(/s[^.]*$/.test(story), 'an agent is idle when its last turn has ended').toBe(!idle)
  }

  /** The log as letters: person, goal round, step, and a full stop for a turn's end. `x` marks a cancelled one. */
  #story() {
    const letterOf = ({ type, from, text, reason }) => {
      if (type === 'input') return from === 'person' ? 'p' : text.startsWith('Round ') ? 'g' : ''
      if (type === 'turn.ended') return reason === 'cancelled' ? 'x.' : '.'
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
