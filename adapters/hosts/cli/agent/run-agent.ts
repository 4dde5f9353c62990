import { fstatSync, openSync } from 'node:fs'
import { constants } from 'node:os'
import { text as readAll } from 'node:stream/consumers'
import { ReadStream } from 'node:tty'
import { toPromise } from 'xstate'
import { createJobRegistry } from '../../../../actors/index.js'
import { attempt } from '../../../flow/attempt.js'
import { hostFor } from '../../control/share.js'
import { observe } from '../inspect.js'
import { chat } from './chat.js'
import type { Driver, Finish, Outcome } from './driver.js'
import { oneTask } from './one-task.js'
import { personAt } from './person.js'
import { settingsFrom, type AgentFlags, type Refuse } from './settings.js'
import { Terminal } from './terminal.js'
import { harmless } from './wording.js'

/** Resolves with the exit code, once no job is left. */
export async function runAgent(words: string[], flags: AgentFlags, refuse: Refuse): Promise<number> {
  const settings = await settingsFrom(flags, refuse)
  const { task, terminal } = await inputFrom(words, refuse)
  // Only now, since `settingsFrom` says what to install if this cannot load.
  const { createAgent } = await import('../../agent/index.js')
  let finish!: Finish
  const finished = new Promise<Outcome>((resolve) => (finish = resolve))
  const driver = task === undefined ? chat(terminal, finish) : oneTask(task, terminal, finish)
  const { progress, approve } = personAt(terminal)
  const host = hostFor({ project: settings.cwd })
  const inspect = await observe(host, flags.inspect)
  const jobs = createJobRegistry({ inspect })
  try {
    const agent = createAgent({
      ...driver.defaults,
      onWarning: terminal.tell,
      ...settings,
      approve: settings.approve ?? approve,
      plugins: [...(settings.plugins ?? []), driver.plugin, progress],
      jobs,
      inspect,
    })
    const closed = toPromise(agent)
    finishOnSignals(driver, finish)
    agent.start()
    driver.begin((text) => agent.send({ type: 'user.message', text }))
    // A profile's plugin may close the agent before it has answered.
    const { exitCode, answer } = await Promise.race([finished, closed.then((): Outcome => ({ exitCode: 1 }))])
    if (agent.getSnapshot().status === 'active') agent.send({ type: 'close' })
    const [writeFailure] = await Promise.all([answer ? printAnswer(answer) : undefined, closed])
    return writeFailure ?? exitCode
  } finally {
    terminal.close()
    await jobs.dispose()
    await host.end()
  }
}

/** There is no task in a chat. */
async function inputFrom(words: string[], refuse: Refuse): Promise<{ task?: string; terminal: Terminal }> {
  const { stdin, stderr } = process
  const readsStdin = words.includes('-') || (words.length === 0 && !stdin.isTTY)
  if (words.length === 0 && !readsStdin) {
    if (!stderr.isTTY) refuse('a chat needs stderr to be the terminal; give a task')
    return { terminal: new Terminal(stdin) }
  }
  const typed = words.filter((word) => word !== '-').join(' ')
  const task = `${typed}\n\n${readsStdin ? await readAll(stdin) : ''}`.trim()
  if (task === '') refuse('the task is empty; give it as an argument, or on stdin')
  const terminal = new Terminal(stderr.isTTY ? keyboardOf(readsStdin) : undefined)
  // Reading it unasked would hang under a parent that leaves it open, and eat the input of a shell's loop.
  if (!readsStdin && (fstatSync(0).isFIFO() || fstatSync(0).isFile()))
    terminal.tell('stdin is not read; to add it to the task, give - as a further argument')
  return { task, terminal }
}

function keyboardOf(isStdinSpent: boolean): NodeJS.ReadStream | undefined {
  if (isStdinSpent) return attempt(() => new ReadStream(openSync('/dev/tty', 'r')))
  return process.stdin.isTTY ? process.stdin : undefined
}

function finishOnSignals(driver: Driver, finish: Finish): void {
  let isStopping = false
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      const exitCode = 128 + constants.signals[signal]
      // Asking twice gives up on waiting. The watchdog then stops the jobs.
      if (isStopping) process.exit(exitCode)
      if (signal === 'SIGINT' && driver.interrupt?.()) return
      isStopping = true
      finish({ exitCode })
    })
  }
}

/** Gives an exit code if the reader has gone. */
async function printAnswer(answer: string): Promise<number | undefined> {
  const { stdout } = process
  const cause = await new Promise<NodeJS.ErrnoException | null | undefined>((resolve) =>
    stdout.write(`${(stdout.isTTY ? harmless(answer) : answer).trimEnd()}\n`, resolve),
  )
  if (!cause) return undefined
  if (cause.code === 'EPIPE') return 128 + constants.signals.SIGPIPE
  throw new Error(`cannot write the answer: ${cause.message}`, { cause })
}
