import { spawn } from 'node:child_process'
import { createSocket } from 'node:dgram'
import { once } from 'node:events'
import { closeSync, createWriteStream, openSync, unwatchFile, watch, watchFile, writeSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { get } from 'node:http'
import { connect, createServer } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { createOutputLog } from 'xstate-jobs'
import { ofHooks, ofWork } from './site.js'

const leak = (what) =>
  new RegExp(`resources are released by the time.*\n.*\n  - ${what}.*, opened at .*leaks.ts:\\d+`)
const unawaitedExit = (what) => new RegExp(`${leak(what).source}[^]*wait for its exit`)

export const leaks = {
  'a client that keeps its socket after a cancel': [
    leak('a socket'),
    (faulty, { port }) =>
      ofWork(async ({ signal }) => {
        const socket = connect(port, '127.0.0.1')
        try {
          await once(socket, 'data', { signal })
          socket.end()
        } catch {
          if (!faulty) socket.destroy()
        }
      }),
  ],
  'a preview server that is closed only on success': [
    leak('a server'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        const server = createServer().listen(0, '127.0.0.1')
        await once(server, 'listening')
        try {
          await sleep(10, undefined, { signal })
          if (faulty) server.close()
        } finally {
          if (!faulty) server.close()
        }
      }),
  ],
  'a metrics sender that never closes its UDP socket': [
    leak('a UDP socket'),
    (faulty) =>
      ofWork(async () => {
        const socket = createSocket('udp4').bind(0, '127.0.0.1')
        await once(socket, 'listening')
        if (!faulty) socket.close()
      }),
  ],
  'a reader that returns early past its file handle': [
    leak('a file \\(.*notes.txt\\)'),
    (faulty, { file }) =>
      ofWork(async ({ signal }) => {
        const handle = await open(file)
        if (faulty && signal.aborted) return
        try {
          return await handle.readFile({ encoding: 'utf8', signal })
        } finally {
          await handle.close()
        }
      }),
  ],
  'an export that abandons its write stream': [
    leak('a file \\(.*export\\)'),
    (faulty, { folder }) =>
      ofWork(async ({ signal }) => {
        const out = createWriteStream(join(folder, 'export')).on('error', () => {})
        if (!faulty) signal.addEventListener('abort', () => out.destroy())
        out.write(await sleep(10, 'row', { signal }), () => {})
        await new Promise((resolve) => out.end(resolve))
      }),
  ],
  'a journal that forgets its descriptor': [
    leak('a file \\(.*journal\\)'),
    (faulty, { folder }) =>
      ofWork(() => {
        const fd = openSync(join(folder, 'journal'), 'a')
        writeSync(fd, 'entry')
        if (!faulty) closeSync(fd)
      }),
  ],
  'a watcher that is only muted': [
    leak('a file watcher'),
    (faulty, { file }) =>
      ofHooks((settle) => {
        const watcher = watch(file, () => {})
        return { cancel: () => (faulty ? watcher.removeAllListeners() : watcher.close(), settle('killed')) }
      }),
  ],
  'a polling watcher that is removed under another listener': [
    leak('a file watcher'),
    (faulty, { folder }) =>
      ofWork(async ({ signal }) => {
        const path = join(folder, String(Math.random()))
        const listener = () => {}
        watchFile(path, listener)
        await sleep(10, undefined, { signal }).finally(() => unwatchFile(path, faulty ? () => {} : listener))
      }),
  ],
  'a timeout that loses its race and stays': [
    leak('a timer of 30000 ms'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        let timer
        const timeout = new Promise((_, reject) => (timer = setTimeout(reject, 30_000)))
        await Promise.race([sleep(10, 'ok', { signal }), timeout]).finally(
          () => faulty || clearTimeout(timer),
        )
      }),
  ],
  'a heartbeat that is unreferenced instead of cleared': [
    leak('an interval of 1000 ms'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        const heartbeat = setInterval(() => {}, 1000).unref()
        await sleep(10, undefined, { signal }).finally(() => faulty || clearInterval(heartbeat))
      }),
  ],
  'a debounce that outlives the job': [
    leak('a timer of 200 ms'),
    (faulty) => debounced(faulty, (timer) => timer),
  ],
  'an unreferenced debounce that outlives the job': [
    leak('a timer of 200 ms'),
    (faulty) => debounced(faulty, (timer) => timer.unref()),
  ],
  'a worker whose termination is not awaited': [
    unawaitedExit('a worker thread'),
    (faulty) =>
      ofHooks((settle) => {
        const worker = new Worker('setInterval(() => {}, 1000)', { eval: true, execArgv: [] })
        worker.on('error', () => settle('failed')).on('exit', () => settle('killed'))
        return { cancel: () => (void worker.terminate(), faulty && settle('killed')) }
      }),
  ],
  'a command that is reported killed as the signal is sent': [
    unawaitedExit('a child process \\(sleep 60\\)'),
    (faulty) =>
      ofHooks((settle) => {
        const child = spawn('sleep', ['60'])
        child.on('error', () => settle('failed')).on('exit', () => settle('killed'))
        return { cancel: () => (child.kill(), faulty && settle('killed')) }
      }),
  ],
  'a helper process that is unreferenced instead of stopped': [
    leak('a child process \\(sleep 61\\)'),
    (faulty) =>
      ofWork(async () => {
        const helper = spawn('sleep', ['61'], { stdio: 'ignore' })
        if (faulty) return helper.unref()
        await once(helper, 'spawn')
        helper.kill()
        await once(helper, 'exit')
      }),
  ],
  'a probe that leaves the body of its response unread': [
    leak('a request \\(GET .*/stream\\)'),
    (faulty, { url }) =>
      ofWork(async ({ signal }) => {
        const response = await fetch(`${url}/stream`, { signal })
        if (!faulty) await response.body.cancel()
        return String(response.status)
      }),
  ],
  'a download that is raced against the cancel': [
    leak('a request \\(GET .*/file\\)'),
    (faulty, { url }) =>
      ofWork(async ({ signal }) => {
        const text = fetch(`${url}/file?key=secret`, faulty ? {} : { signal }).then((response) =>
          response.text(),
        )
        await Promise.race([text, once(signal, 'abort')])
      }),
  ],
  'an http.get that is left to stream': [
    leak('a (socket|request)'),
    (faulty, { url }) =>
      ofWork(async ({ signal }) => {
        const request = get(`${url}/stream`, { signal }).on('error', () => {})
        await once(request, 'response')
        if (!faulty) request.destroy()
      }),
  ],
  'a server that comes up after the job was reported killed': [
    leak('a server'),
    (faulty, { file }) =>
      ofHooks((settle) => {
        let cancelled = false
        let server
        void open(file).then(async (handle) => {
          await handle.close()
          if (faulty || !cancelled) server = createServer().listen(0, '127.0.0.1')
        })
        return { cancel: () => ((cancelled = true), server?.close(), settle('killed')) }
      }),
  ],
  'a run() that validates after it has opened': [
    /released after a run\(\) that throws.*\n.*bad pattern.*\n {2}- a file watcher, opened at .*leaks.ts/,
    (faulty, { file }) => ({
      ...ofHooks(() => {
        if (faulty) watch(file)
        throw new Error('bad pattern')
      }),
      expectsFailure: true,
    }),
  ],
}

function debounced(faulty, prepare) {
  return ofHooks((settle) => {
    const log = createOutputLog()
    const flush = prepare(setTimeout(() => log.write('changed'), 200))
    return { log, cancel: () => (faulty || clearTimeout(flush), settle('killed')) }
  })
}
