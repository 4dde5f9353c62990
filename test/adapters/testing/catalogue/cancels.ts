import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { watch } from 'node:fs'
import { mkdir, writeFile } from 'node:fs/promises'
import { get } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'
import { Worker } from 'node:worker_threads'
import { ofHooks, ofWork } from './site.js'

const satOut = (what) =>
  new RegExp(`cancel cuts the work short.*\n.*\n  - ${what}.*, opened at .*cancels.ts:\\d+`)
const untrue = (status) =>
  new RegExp(`cut short says killed.*\nObserved: the status is ${status}[^]*End as killed`)
const unless = (faulty, signal) => (faulty ? {} : { signal })

export const cancels = {
  'a nap without its signal': [
    satOut('a timer of 10 ms'),
    (faulty) => ofWork(({ signal }) => sleep(10, 'awake', unless(faulty, signal))),
  ],
  'a nap without its signal, which asyncJob calls killed': [
    satOut('a timer of 10 ms'),
    (faulty) => ofWork(({ signal }) => sleep(10, undefined, unless(faulty, signal))),
  ],
  'a loop that looks at its signal only before it begins': [
    satOut('a timer of 4 ms'),
    (faulty) =>
      ofWork(async ({ signal, write }) => {
        await Promise.resolve()
        for (let page = 0; page < 4; page++) {
          if (page === 0 || !faulty) signal.throwIfAborted()
          write(await sleep(4, 'page', unless(faulty, signal)))
        }
      }),
  ],
  'a fetch without its signal': [
    satOut('a request \\(GET .*/file\\)'),
    (faulty, { url }) =>
      ofWork(async ({ signal }) => (await fetch(`${url}/file`, unless(faulty, signal))).text()),
  ],
  'a download that gives its signal to everything but the fetch': [
    satOut('a request'),
    (faulty, { url, folder }) =>
      ofWork(async ({ signal }) => {
        await mkdir(join(folder, 'downloads'), { recursive: true })
        const response = await fetch(`${url}/file`, unless(faulty, signal))
        await writeFile(join(folder, 'downloads', 'file'), await response.text(), { signal })
        return 'saved'
      }),
  ],
  'a retry whose back-off lacks the signal': [
    satOut('a timer of 150 ms'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        await sleep(2, 'busy', { signal })
        await sleep(150, undefined, unless(faulty, signal))
        return sleep(2, 'ok', { signal })
      }),
  ],
  'a brief back-off that lacks the signal, between attempts that have it': [
    satOut('a timer of 3 ms'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        for (let attempt = 1; ; attempt++) {
          signal.throwIfAborted()
          if (await sleep(2, attempt === 3, { signal }).catch(() => false)) return 'ok'
          await sleep(3, undefined, unless(faulty, signal))
        }
      }),
  ],
  'a back-off that lacks the signal, and that only a failure leads to': [
    satOut('a timer of 5 ms'),
    (faulty, { url }) =>
      ofWork(async ({ signal }) => {
        for (let attempt = 1; ; attempt++) {
          try {
            return await (await fetch(url, { signal })).text()
          } catch (error) {
            if (attempt === 3) throw error
            await sleep(5, undefined, unless(faulty, signal))
          }
        }
      }),
  ],
  'an endless poll that a cancel does not wake': [
    satOut('a timer of 5 ms'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        while (!signal.aborted)
          await new Promise((resolve) => (faulty ? setTimeout(resolve, 5) : resolve(sleep(5, 0, { signal }))))
      }),
  ],
  'a retry that takes the abort for one more error': [
    /no retry begins after a cancel.*\n.*\n {2}- a request.*cancels.ts.*\nLook at the signal/,
    (faulty, { url }) =>
      ofWork(({ signal }) => {
        const attempt = async () => {
          const controller = new AbortController()
          signal.addEventListener('abort', () => controller.abort())
          return (await fetch(url, { signal: controller.signal })).text()
        }
        return attempt().catch(() => (faulty || signal.throwIfAborted(), attempt()))
      }),
  ],
  'a partial result that passes for a whole one': [
    untrue('completed'),
    (faulty) =>
      ofWork(({ signal }) =>
        sleep(5, 'all', { signal }).catch(() => ({
          output: 'some',
          status: faulty ? 'completed' : 'killed',
        })),
      ),
  ],
  'a command that is called failed when a cancel has killed it': [
    untrue('failed'),
    (faulty) =>
      ofHooks((settle) => {
        const child = spawn('sleep', ['0.2']).on('error', () => {})
        child.on('close', (code) =>
          settle(code === 0 ? 'completed' : child.killed && !faulty ? 'killed' : 'failed'),
        )
        return { cancel: () => void child.kill() }
      }),
  ],
  'a watcher that calls a cancel its completion': [
    untrue('completed'),
    (faulty, { file }) =>
      ofHooks((settle) => {
        const watcher = watch(file)
        return { cancel: () => (watcher.close(), settle(faulty ? 'completed' : 'killed')) }
      }),
  ],
  'an http.get without its signal': [
    satOut('a request'),
    (faulty, { url }) =>
      ofWork(async ({ signal }) => {
        const request = get(`${url}/file`, unless(faulty, signal)).on('error', () => {})
        return text((await once(request, 'response'))[0])
      }),
  ],
  'a command without its signal': [
    satOut('a child process'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        const running = promisify(execFile)('sleep', ['0.03'], unless(faulty, signal))
        const closed = new Promise((resolve) => running.child.on('close', resolve))
        await running.finally(() => closed)
      }),
  ],
  'a cancel that is dropped before its worker is online': [
    satOut('a worker thread'),
    (faulty) =>
      ofHooks((settle) => {
        const source = `setTimeout(() => require('node:worker_threads').parentPort.postMessage('sum'), 20)`
        const worker = new Worker(source, { eval: true, execArgv: [] })
        let online = false
        let cancelled = false
        worker
          .on('online', () => (online = true))
          .on('error', () => settle('failed'))
          .on('exit', () => settle(cancelled ? 'killed' : 'completed'))
        return { cancel: () => ((cancelled = true), (online || !faulty) && void worker.terminate()) }
      }),
  ],
  'a follower of an endless stream without its signal': [
    /cancel makes done settle in time.*\n.*\n {2}- a request \(GET .*\/stream\), opened at .*cancels.ts/,
    (faulty, { url }) =>
      ofWork(async ({ signal, write }) => {
        for await (const chunk of (await fetch(`${url}/stream`, unless(faulty, signal))).body) write(chunk)
      }),
  ],
  'a listener for an abort that has already come': [
    /cancel makes done settle in time/,
    (faulty) =>
      ofWork(async ({ signal }) => {
        await sleep(1)
        if (faulty || !signal.aborted) await once(signal, 'abort')
      }),
  ],
}
