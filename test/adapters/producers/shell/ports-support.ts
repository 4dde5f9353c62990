import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { onTestFinished } from 'vitest'

export async function listen(port = 0) {
  const server = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  return { server, port: server.address().port }
}

/** Source for `node -e`. It says `ready` once it listens. */
export const serverSource = (port, title = 'server') => `process.title = '${title}'
  net.createServer((socket) => socket.destroy()).listen(${port}, '127.0.0.1', () => console.log('ready'))`

/** A process outside every job that holds the port under the name of Docker's proxy. */
export async function startForwarder(port) {
  const child = spawn(process.execPath, ['-e', serverSource(port, 'docker-proxy')])
  onTestFinished(() => void child.kill())
  await once(child.stdout, 'data')
  return child
}
