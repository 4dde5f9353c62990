import { EventEmitter, once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createTcpServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { asyncJob } from 'xstate-jobs'

/** What the catalogue's producers work on: a web server, a server that greets and stays, a folder and a feed. */
export async function openSite() {
  const web = createServer((request, response) => {
    if (request.url === '/stream') return void response.write('first')
    const timer = setTimeout(() => response.end('body'), 10)
    response.on('close', () => clearTimeout(timer))
  })
  const greeter = createTcpServer((socket) =>
    socket
      .on('error', () => {})
      .resume()
      .write('hello'),
  )
  await Promise.all([web, greeter].map((server) => once(server.listen(0, '127.0.0.1'), 'listening')))
  const folder = mkdtempSync(join(tmpdir(), 'catalogue-'))
  const file = join(folder, 'notes.txt')
  writeFileSync(file, 'notes')
  const feed = new EventEmitter().setMaxListeners(0)
  const ticker = setInterval(() => feed.emit('line', 'news\n'), 200)
  return {
    url: `http://127.0.0.1:${web.address().port}`,
    port: greeter.address().port,
    folder,
    file,
    feed,
    close() {
      clearInterval(ticker)
      web.close().closeAllConnections()
      greeter.close()
      rmSync(folder, { recursive: true })
    },
  }
}

export const declaration = { kind: 'bash', label: 'subject' }

/** A check of an async function. */
export const ofWork = (work) => ({ create: () => asyncJob(declaration, work) })

/** A check of hooks written by hand. `begin` gets the function that settles `done`, and gives the other hooks. */
export const ofHooks = (begin) => ({
  create: () => ({
    ...declaration,
    run(stored) {
      let settle
      const done = new Promise((resolve) => (settle = resolve))
      return { done, ...begin((status, more) => settle({ status, ...more }), stored) }
    },
  }),
})
