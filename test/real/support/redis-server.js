// Plain JavaScript, so that the benchmark can use it too.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { freePort } from '../../support/free-port.js'

/** A server on a free loopback port that keeps its files in `directory`. It saves nothing unless told to. */
export async function launchServer(directory, settings = () => []) {
  const port = await freePort()
  let child
  let exited

  async function start() {
    const basics = ['--bind', '127.0.0.1', '--port', port, '--dir', directory, '--save', '']
    child = spawn(process.env.XSTATE_JOBS_TEST_SERVER ?? 'redis-server', [...basics, ...settings(port)], {
      env: { PATH: process.env.PATH },
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    exited = once(child, 'exit')
    let said = ''
    await new Promise((resolve, reject) => {
      child.stdout.on('data', (chunk) => (said += chunk).includes('Ready to accept') && resolve())
      exited.then(() => reject(new Error(`the server did not start: ${said}`)), reject)
    })
  }
  async function kill() {
    child.kill('SIGKILL')
    await exited
  }

  await start()
  return { port, url: `redis://127.0.0.1:${port}`, start, kill, signal: (name) => child.kill(name) }
}
