import type { ChildProcess } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import type { Socket } from 'node:net'
import { inspect } from 'node:util'
import type { Worker } from 'node:worker_threads'
import type { Opening } from './context.js'
import { failSoon, systemError } from './faults.js'
import type { Resource } from './resource.js'
import { spyOn, wrap } from './spy.js'

const longestCommand = 80
const mostMessages = 100

export function processResource(child: ChildProcess, { witness, origin }: Opening): Resource {
  const resource: Resource = {
    kind: 'process',
    origin,
    describe() {
      const command = child.spawnargs.join(' ').replace(/\s+/g, ' ')
      return `a child process (${command.slice(0, longestCommand)}${command.length > longestCommand ? '…' : ''})`
    },
    isOpen: () => child.pid !== undefined && child.exitCode === null && child.signalCode === null,
    close: () => child.kill('SIGKILL'),
    mayBeClosing: () => child.killed,
    isBackground: followRefs(child),
    faults: () => ((child.stdin as Socket | null)?.bytesWritten ? ['spawn', 'stdin'] : ['spawn']),
    fail(how) {
      wrap(child, 'spawn', (spawn, [options]) => {
        // With a folder that does not exist, it is Node itself that fails.
        const result = spawn.call(child, how === 'spawn' ? { ...options!, cwd: `/${randomUUID()}` } : options)
        // Until Node has reported the failure, it would send the signal to pid 0, which is this whole process group.
        if (how === 'spawn') child.kill = () => false
        if (how === 'stdin' && child.stdin) {
          child.stdin._writev = (_chunks, done) => done(systemError('write', 'EPIPE'))
          child.stdin._write = (_chunk, _encoding, done) => done(systemError('write', 'EPIPE'))
        }
        return result
      })
    },
  }
  spyOn(child, 'emit', (event, code) => {
    if (event === 'exit' && code !== null) witness.waited(resource, `exit ${inspect(code)}`)
  })
  return resource
}

export function workerResource(worker: Worker, { witness, origin }: Opening): Resource {
  let exited = false
  const said: string[] = []
  const resource: Resource = {
    kind: 'worker',
    origin,
    describe: () => 'a worker thread',
    isOpen: () => !exited,
    close: () => void worker.terminate(),
    isBackground: followRefs(worker),
    onlyReads: true,
    faults: () => ['crash'],
    fail: () => failSoon(witness, crash),
  }
  function crash(): void {
    if (exited || said.includes('stopped')) return
    // A thread that has thrown ends by itself, says nothing more, and exits with 1.
    exited = true
    wrap(worker, 'emit', (emit, [event, ...given]) =>
      event === 'message' || event === 'online'
        ? false
        : emit.call(worker, event, ...(event === 'exit' ? [1] : given)),
    )
    void worker.terminate()
    worker.emit('error', new Error('checkProducer made this worker throw'))
  }
  spyOn(worker, 'terminate', () => said.at(-1) === 'stopped' || said.push('stopped'))
  spyOn(worker, 'emit', (event, value) => {
    // Without digits, since times and ids differ from run to run.
    if (event === 'message' && said.length < mostMessages) said.push(inspect(value).replace(/\d+/g, ''))
    if (event !== 'exit') return
    exited = true
    if (said.join() !== 'stopped') witness.waited(resource, said.join())
  })
  return resource
}

function followRefs(target: ChildProcess | Worker): () => boolean {
  let unreferenced = false
  spyOn(target, 'ref', () => (unreferenced = false))
  spyOn(target, 'unref', () => (unreferenced = true))
  return () => unreferenced
}
