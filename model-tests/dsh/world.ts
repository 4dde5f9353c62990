import { vi } from 'vitest'

/** The words that both implementations' refusals share. Any other error is compared whole. */
const refusals =
  /no job controller serves this agent|invalid (job kind|job label|outputLimitBytes|wait timeout)|agent "\w+" is not the registered agent instance|background job limit reached for this owner \(limit: \d+\)|unknown job [\w-]+|job [\w-]+ belongs to another session|wait aborted/

export const refusalOf = ({ message }) => ({ refused: refusals.exec(message)?.[0] ?? message })
const at = (list, index) => (index === undefined ? undefined : list[index % list.length])

/** Carries out calls on a harness, and notes what its producers and listeners are told. */
export class World {
  heard = []
  answers = []
  agents = []
  work = []
  waits = []
  undos = []
  /** An agent's disposal reports all of its jobs at once in ours. The original reports each one that it cancels. */
  abandoned = new Set()

  constructor(harness) {
    this.harness = harness
    this.jobs = harness.jobs
    const outer = harness.addScope()
    this.scopes = [outer, harness.addScope(outer), harness.addScope()]
    this.addAgent({ id: 'ann', scope: 1 })
    this.addAgent({ id: 'bob', scope: 2 })
  }

  get places() {
    return [...this.scopes, ...this.agents]
  }

  nameOf(agent) {
    return agent && `${agent.id}#${this.agents.findIndex((entry) => entry.agent === agent)}`
  }

  view(snapshot) {
    return this.abandoned.has(snapshot.id) ? { ...snapshot, reported: 'not compared' } : { ...snapshot }
  }

  list(agent) {
    return this.jobs.list(agent).map((snapshot) => this.view(snapshot))
  }

  target({ job, caller }) {
    const work = at(this.work, job)
    return [work?.id ?? 'bash-99', caller === 'owner' ? work?.owner : at(this.agents, caller)?.agent]
  }

  start({ agent, kind, label, outputLimitBytes, throws, streams, stopsAtOnce }) {
    const entry = at(this.agents, agent)
    // What a start during an agent's disposal gets is a deliberate difference.
    if (entry?.leaving) entry.unregister()
    const work = { owner: entry?.agent, unread: '', failures: 0, ended: false }
    const done = new Promise((resolve) => (work.end = (outcome) => ((work.ended = true), resolve(outcome))))
    const cancel = (reason) => {
      this.abandoned.delete(work.id)
      this.heard.push({ cancel: work.id, owner: this.nameOf(work.owner), reason })
      if (stopsAtOnce) work.end({ status: 'killed', detail: reason })
    }
    const readOutput = () => {
      if (work.failures > 0) throw new Error(`reading failed (${--work.failures} more to come)`)
      return [work.unread, (work.unread = '')][0]
    }
    const run = () => {
      this.heard.push({ run: label })
      if (throws) throw new Error('could not begin')
      return { done, cancel, ...(streams && { readOutput }) }
    }
    work.id = this.jobs.start({ kind, label, outputLimitBytes, owner: work.owner, run })
    this.work.push(work)
    return work.id
  }

  write({ job, text }) {
    const work = at(this.work, job)
    if (work && !work.ended) work.unread += text
  }

  breakReading({ job, times }) {
    const work = at(this.work, job)
    if (work && !work.ended) work.failures = times
  }

  finish({ job, status, detail, output }) {
    at(this.work, job)?.end({ status, detail, output })
  }

  get(call) {
    return this.view(this.jobs.get(...this.target(call)))
  }

  read(call) {
    const read = this.jobs.read(...this.target(call))
    return { ...read, snapshot: this.view(read.snapshot) }
  }

  kill(call) {
    return this.jobs.kill(...this.target(call), call.reason)
  }

  wait(call) {
    const [id, caller] = this.target(call)
    const controller = new AbortController()
    if (call.aborted) controller.abort()
    const index = this.waits.push(controller) - 1
    void this.jobs
      .wait(id, call.timeoutMs, caller, controller.signal)
      .then((snapshot) => this.view(snapshot), refusalOf)
      .then((answer) => (this.answers[index] = answer))
  }

  abort({ wait }) {
    at(this.waits, wait)?.abort()
  }

  tick() {
    vi.advanceTimersByTime(10)
  }

  register({ method, place, reads }) {
    const to = this.undos.length
    const argument = {
      attachController: 'tools',
      onJobsChanged: (owner) =>
        void this.heard.push({ to, owner: this.nameOf(owner), sees: this.list(owner) }),
      onJobDone: (snapshot, owner) => {
        // A snapshot of ours shows what an earlier listener did, so only the first listener's `reported` is compared.
        const reported = this.heard.some(({ done }) => done?.id === snapshot.id) || snapshot.reported
        const text = reads ? this.jobs.read(snapshot.id, owner).text : undefined
        this.heard.push({ to, owner: this.nameOf(owner), done: { ...snapshot, reported }, text })
      },
    }[method]
    this.undos.push((at(this.places, place) ?? this).jobs[method](argument))
  }

  undo({ registration }) {
    at(this.undos, registration)?.()
  }

  addAgent({ id, scope }) {
    for (const entry of this.agents) if (entry.agent.id === id) entry.unregister()
    this.agents.push(this.harness.addAgent(id, at(this.scopes, scope)))
  }

  move({ place, scope }) {
    at(this.places, place).moveUnder(at(this.scopes, scope))
  }

  unregister({ agent }) {
    at(this.agents, agent).unregister()
  }

  dispose({ place }) {
    const entry = at(this.places, place)
    for (const { id, owner } of this.work)
      if (!entry.leaving && owner && owner === entry.agent) this.abandoned.add(id)
    entry.leaving = true
    void entry.dispose().then(() => this.heard.push({ disposed: this.places.indexOf(entry) }))
  }
}
