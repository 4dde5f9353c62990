import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream } from 'node:fs'
import { connect } from 'node:net'
import { Worker } from 'node:worker_threads'
import { ofHooks, ofWork } from './site.js'

const after = (failure, rule) =>
  new RegExp(`${rule}[^]*Then release the rest[^]*2\\. this ${failure}.*faults.ts:\\d+`)
const uncaught = 'raises no uncaught error'

/** `open` gives an emitter and the way to stop it. The job ends with the event `last`. */
const ofEmitter = (last, listens, open) =>
  ofHooks((settle) => {
    const [emitter, stop] = open()
    let status = 'completed'
    if (listens) emitter.on('error', () => status === 'killed' || (status = 'failed'))
    emitter.on(last, () => settle(status))
    return { cancel: () => ((status = 'killed'), void stop()) }
  })
const destroyable = (stream) => [stream.resume(), () => stream.destroy()]
const killable = (child) => [child, () => child.kill()]

export const faults = {
  'a worker with no listener for its error': [
    after('throws an error: a worker', uncaught),
    (faulty) =>
      ofEmitter('exit', !faulty, () => {
        const worker = new Worker('', { eval: true, execArgv: [] })
        return [worker, () => worker.terminate()]
      }),
  ],
  'a child with no listener for its error': [
    after('cannot be started', uncaught),
    (faulty) => ofEmitter('close', !faulty, () => killable(spawn('true'))),
  ],
  'a wait for the exit of a child that never started': [
    after('cannot be started', 'done settles when something that the work opened fails'),
    (faulty) =>
      ofHooks((settle) => {
        const child = spawn('true').on('error', () => faulty || settle('failed'))
        child.on('exit', () => settle(child.killed ? 'killed' : 'completed'))
        return { cancel: () => (child.pid ? child.kill() : settle('killed')) }
      }),
  ],
  'a child whose input has no listener for its error': [
    after('closes its input early', uncaught),
    (faulty) =>
      ofEmitter('close', true, () => {
        const child = spawn('cat')
        if (!faulty) child.stdin.on('error', () => {})
        child.on('spawn', () => child.killed || child.stdin.end('text'))
        return killable(child)
      }),
  ],
  'a socket with no listener for its error': [
    after('loses its connection: a socket', uncaught),
    (faulty, { port }) => ofEmitter('close', !faulty, () => destroyable(connect(port, '127.0.0.1').end())),
  ],
  'a file stream with no listener for its error': [
    after('cannot be opened', uncaught),
    (faulty, { file }) => ofEmitter('close', !faulty, () => destroyable(createReadStream(file))),
  ],
  'a heartbeat that is left behind when the connection fails': [
    after('loses its connection', 'resources are released.*\n.*\n {2}- an interval'),
    (faulty, { port }) =>
      ofWork(async ({ signal }) => {
        const heartbeat = setInterval(() => {}, 1000)
        const socket = connect(port, '127.0.0.1')
        try {
          await once(socket.end().resume(), 'close', { signal })
          clearInterval(heartbeat)
        } finally {
          socket.destroy()
          if (!faulty || signal.aborted) clearInterval(heartbeat)
        }
      }),
  ],
}
