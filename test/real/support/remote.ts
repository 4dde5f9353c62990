import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { Queue } from 'bullmq'
import { Redis } from 'ioredis'
import { expect, onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { connectRemote, startWorker } from 'xstate-jobs/remote'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { bin } from '../../adapters/hosts/cli/cli.js'
import { eventually, patienceMs, processesIn, scratchDirectory } from '../../support/processes.js'
import { launchServer } from './redis-server.js'

/** For a test that waits for the bound. */
export const soon = { lostAfterMs: 2000 }
/** For a test that waits for the end of a pause. */
export const impatient = { ...soon, maxPauseMs: 3000 }
/** For a test that would fail if anything waited for the bound. */
const never = { lostAfterMs: 600_000 }

export const durable = () => ['--appendonly', 'yes', '--appendfsync', 'always']
export const until = (file) => `until [ -e ${file} ]; do sleep 0.02; done`
/** Counts its runs in the file `runs`, and prints a line before and after the file `go` appears. */
export const held = `echo run >> runs; echo one; ${until('go')}; echo two; exit 3`
export const tree = 'echo run >> runs; sleep 300 & setsid sleep 300 & echo one; wait'

/** A server, and the directory in which its workers run commands. */
export async function startSite(settings?) {
  const server = await launchServer(scratchDirectory(), settings)
  onTestFinished(server.kill)
  const cwd = scratchDirectory()
  const { url } = server
  const read = (file) => (existsSync(join(cwd, file)) ? readFileSync(join(cwd, file), 'utf8') : '')

  async function call(...words) {
    const client = new Redis(url)
    try {
      return await client.call(...words)
    } finally {
      client.disconnect()
    }
  }

  /** Uses the queue through BullMQ, as an operator's own tools would. */
  async function withQueue(use) {
    const options = { connection: new Redis(url), prefix: 'xstate-jobs', skipMetasUpdate: true }
    const queue = new Queue('{default}', options)
    try {
      return await use(queue)
    } finally {
      await queue.close()
      options.connection.disconnect()
    }
  }
  const entries = (...states) => withQueue((queue) => queue.getJobCountByTypes(...states))

  return {
    ...server,
    cwd,
    read,
    call,
    withQueue,
    /** Counts the queue's entries that are in these states, or in any. */
    entries,
    touch: (file) => writeFileSync(join(cwd, file), ''),
    keys: (pattern) => call('KEYS', `xstate-jobs:{default}:${pattern}`),
    /** Waits until this many entries wait in the queue. */
    queued: (count) => eventually(() => entries('waiting')).toBe(count),
    noProcesses: () => eventually(() => processesIn(cwd)).toEqual([]),
    /** Waits until the server's record of a job has gone this long without word from the side. */
    silence: (side, ms) =>
      eventually(async () => {
        const [key] = await call('KEYS', '*:shell:job:*')
        return Date.now() - (await call('HGET', key, `${side}Seen`))
      }).toBeGreaterThan(ms),
    host: (options?) => startHost({ url, ...options }),
    async worker(options?) {
      const warnings = []
      const worker = await startWorker({ url, cwd, onWarning: (text) => warnings.push(text), ...options })
      onTestFinished(worker.stop)
      return { ...worker, warnings }
    },
    async workerProcess({ flags = [], env = {}, redis = url } = {}) {
      const worker = cli(['worker', '--redis', redis, '--cwd', cwd, ...flags], env)
      await worker.printed('the worker is ready')
      return worker
    },
    /** With one command at a time, a job that has run shows that those before it in the queue have had their turn. */
    async expectNoRuns() {
      const worker = await this.worker({ concurrency: 1 })
      expect(await this.host().run('true')).toMatchObject({ status: 'completed' })
      await worker.drain()
      expect(read('runs')).toBe('')
    },
  }
}

/** With `state`, it has a store in that folder. */
function startHost({ state, ...options }) {
  const remote = connectRemote({ ...never, ...options })
  const warnings = []
  const jobs = createJobRegistry({
    store: state && openSqliteStore(state, { producers: [remote] }),
    maxConcurrentJobsPerOwner: 1000,
    onWarning: (warning) => warnings.push(warning),
  })
  jobs.attachController('test')
  const owner = jobs.createOwner('owner')
  const close = () => jobs.dispose().then(remote.close)
  onTestFinished(close)
  const start = (command, more?) => jobs.start(remote.shellJob({ command, owner, ...more }))
  const output = (id) => jobs.peek(id, owner, { offset: 0 }).text
  const ended = async (id) => ({ ...(await jobs.wait(id, 2 * patienceMs, owner)), output: output(id) })
  return {
    jobs,
    owner,
    remote,
    warnings,
    close,
    start,
    ended,
    run: (command, more?) => ended(start(command, more)),
    /** Starts a command, and waits for it to print `one`. */
    async running(command, more?) {
      const id = start(command, more)
      await eventually(() => output(id)).toBe('one\n')
      return id
    },
  }
}

export function cli(words, env = {}) {
  const child = spawn(process.execPath, [bin, ...words], { env: { PATH: process.env.PATH, ...env } })
  onTestFinished(() => void child.kill('SIGKILL'))
  let output = ''
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk))
  const ended = once(child, 'close').then(([exitCode]) => ({ exitCode, output }))
  return { child, ended, printed: (text) => eventually(() => output).toContain(text) }
}

/** A way to the server that can fail for one side alone, or lead to another server. */
export async function startLink({ port }) {
  const sockets = new Set()
  let isCut = false
  const link = createServer((near) => {
    if (isCut) return near.destroy()
    const far = connect(port, '127.0.0.1')
    for (const socket of [near, far]) sockets.add(socket.on('error', () => {}))
    near.pipe(far).pipe(near)
  }).listen(0, '127.0.0.1')
  await once(link, 'listening')
  const cut = () => {
    isCut = true
    for (const socket of sockets) socket.destroy()
  }
  onTestFinished(() => {
    cut()
    link.close()
  })
  return {
    url: `redis://127.0.0.1:${link.address().port}`,
    cut,
    mend: () => (isCut = false),
    /** New connections go there, and those that are open stay where they are. */
    moveTo: (server) => void (port = server.port),
    /** The open connections carry nothing more, and neither end is told. */
    deaden: () => sockets.forEach((socket) => socket.unpipe()),
  }
}
