// One task is over when the model has answered, and has heard from every job that is expected to end.
import type { Plugin, PluginAdditions, PluginHost } from '../../agent/index.js'
import { isService, unfinishedWork } from '../../tools/unfinished-work.js'
import type { Driver, Finish } from './driver.js'
import type { Terminal } from './terminal.js'
import { whyUnanswered } from './wording.js'

/** No event says that a job has begun to listen on a port. */
const lookEveryMs = 500
/** Nobody is there to renew the wakes with a message. */
const defaultMaxWakes = 50

const guidance =
  'You have one task, and nobody can reply to you. The run ends once you have answered and your background jobs have ' +
  'finished, so stop watchers and shells before you answer. A job that has `ready` or listens on a port is taken for ' +
  'a server, and is stopped without being waited for. Call job_wait if you need the result of such a job.'

const aboutServers = (ids: string[]): string =>
  `These jobs now listen on a port, so they are taken for servers, and stop when you end this turn: ${ids.join(', ')}. ` +
  'If you need the result of one, call job_wait and then answer. Otherwise end your turn, and your last answer stands.'

export function oneTask(task: string, terminal: Terminal, finish: Finish): Driver {
  const plugin: Plugin = {
    name: 'xstate-jobs/task',
    inherited: false,
    setup(add, agent) {
      add.prompt(guidance)
      showRemarks(add, terminal)
      awaitEnd(add, agent, terminal, finish)
    },
  }
  return { plugin, defaults: { maxWakes: defaultMaxWakes }, begin: (say) => say(task) }
}

/** What the model says before a call is progress, and not its answer. */
function showRemarks(add: PluginAdditions, terminal: Terminal): void {
  let said = ''
  add.on('text', ({ text }) => (said += text))
  for (const type of ['retry', 'turn.ended'] as const) add.on(type, () => (said = ''))
  add.on('call.started', () => {
    if (said.trim()) terminal.print(said.trim())
    said = ''
  })
}

function awaitEnd(add: PluginAdditions, agent: PluginHost, terminal: Terminal, finish: Finish): void {
  const { jobs, owner, options } = agent
  const services = servicesOf(add)
  let wakesLeft = options.delivery === 'quiet' ? 0 : (options.maxWakes ?? defaultMaxWakes)
  let answer = ''
  /** The model was asked about servers, and has learnt nothing since. */
  let answerStands = false
  /** The jobs that have been waited for since the last turn. */
  let awaited: string[] = []
  let timer: NodeJS.Timeout | undefined

  add.undo(() => clearTimeout(timer))
  for (const type of ['call.started', 'job.ended'] as const) add.on(type, () => (answerStands = false))
  add.on('turn.started', ({ cause }) => {
    clearTimeout(timer)
    if (cause === 'wake') wakesLeft--
  })
  add.on('turn.ended', (ending) => {
    const problem = whyUnanswered(ending)
    if (problem) return fail(problem)
    if (!answerStands && ending.text.trim()) answer = ending.text
    answerStands = false
    awaited = []
    // A goal or another plugin may open the next turn at once.
    timer = setTimeout(look)
  })

  function look(): void {
    const own = jobs.list(owner).filter(({ ownerSession }) => ownerSession === owner.id)
    const live = own.filter(({ finishedAt }) => finishedAt === undefined).map(({ id }) => id)
    const working = unfinishedWork(
      agent,
      live.filter((id) => !services.has(id)),
    )
    const unheard = own.filter(({ id, reported }) => !reported && !live.includes(id)).map(({ id }) => id)
    const pending = [...working, ...unheard]
    const hasNotices = agent
      .plugins()
      .some(({ plugin, status }) => plugin.name === 'jobs' && status === 'active')

    if (pending.length > 0 && (wakesLeft <= 0 || !hasNotices))
      return fail(`the agent cannot be woken again, so it will not hear from ${pending.join(', ')}`)
    if (pending.length > 0) {
      if (awaited.length === 0) terminal.print(`${answer.trim()}\n• waiting for ${pending.join(', ')}`.trim())
      awaited = [...new Set([...awaited, ...pending])]
      timer = setTimeout(look, lookEveryMs)
      return
    }
    // A test run may open a port too, and only the model knows whether it was waiting for this job.
    const lateServers = awaited.filter((id) => live.includes(id))
    if (lateServers.length === 0) return finish({ exitCode: 0, answer })
    for (const id of lateServers) services.add(id)
    answerStands = true
    agent.wake(aboutServers(lateServers))
  }

  function fail(problem: string): void {
    terminal.tell(problem)
    finish({ exitCode: 1 })
  }
}

/** The ids of the jobs that are started as services, as they come. */
function servicesOf(add: PluginAdditions): Set<string> {
  const calls = new Set<string>()
  const services = new Set<string>()
  // Only a guard is also shown the call of `bash` that a `job_restart` repeats.
  add.guard(({ id, name, input }) => {
    if (name === 'bash' && isService(input)) calls.add(id)
  })
  add.on('call.ended', ({ id, jobId }) => calls.delete(id) && jobId && services.add(jobId))
  return services
}
