import type { ChildProcess } from 'node:child_process'
import { inspect } from 'node:util'
import type { Worker } from 'node:worker_threads'
import type { Opening } from './context.js'
import type { Resource } from './resource.js'
import { spyOn } from './spy.js'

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
  }
  spyOn(child, 'emit', (event, code) => {
    if (event === 'exit' && code !== null && !child.killed) witness.waited(resource, `exit ${inspect(code)}`)
  })
  return resource
}

export function workerResource(worker: Worker, { witness, origin }: Opening): Resource {
  let exited = false
  const said: string[] = []
  // Without digits, since times and ids differ from run to run.
  const note = (...event: unknown[]) =>
    said.length < mostMessages && said.push(inspect(event).replace(/\d+/g, ''))
  const resource: Resource = {
    kind: 'worker',
    origin,
    describe: () => 'a worker thread',
    isOpen: () => !exited,
    close: () => void worker.terminate(),
    isBackground: followRefs(worker),
  }
  spyOn(worker, 'postMessage', (message) => note('told', message))
  spyOn(worker, 'terminate', () => said.at(-1) === 'stopped' || said.push('stopped'))
  spyOn(worker, 'emit', (event, value) => {
    if (event === 'message') note('said', value)
    if (event !== 'exit') return
    exited = true
    witness.waited(resource, said.join())
  })
  return resource
}

function followRefs(target: ChildProcess | Worker): () => boolean {
  let unreferenced = false
  spyOn(target, 'ref', () => (unreferenced = false))
  spyOn(target, 'unref', () => (unreferenced = true))
  return () => unreferenced
}
