import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { watch } from 'node:fs/promises'
import { join } from 'node:path'
import { setInterval as every, setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { afterAll, test } from 'vitest'
import { checkProducer } from 'xstate-jobs/testing'
import { propertySettings } from '../../../model-tests/settings.js'
import { ofHooks, ofWork, openSite } from './catalogue/site.js'

const site = await openSite()
afterAll(() => site.close())

const doubler = `const { parentPort } = require('node:worker_threads')
  parentPort.on('message', (number) => parentPort.postMessage(number * 2))`

const producers = {
  'a pool of workers': ofWork(async ({ signal }) => {
    const pool = [1, 2].map(() => new Worker(doubler, { eval: true, execArgv: [] }).on('error', () => {}))
    try {
      const ask = (worker, index) => (worker.postMessage(index), once(worker, 'message', { signal }))
      return (await Promise.all(pool.map(ask))).join()
    } finally {
      await Promise.all(pool.map((worker) => worker.terminate()))
    }
  }),
  'a command with a grace period': ofHooks((settle) => {
    const child = spawn('sleep', ['0.02']).on('error', () => {})
    let grace
    child.on('close', (code, signal) => {
      clearTimeout(grace)
      settle(code === 0 ? 'completed' : signal && grace ? 'killed' : 'failed')
    })
    const cancel = () => {
      if (!grace && child.kill()) grace = setTimeout(() => child.kill('SIGKILL'), 500)
    }
    return { cancel }
  }),
  'a poll of a server': ofWork(async ({ signal, write }) => {
    let polls = 0
    for await (const url of every(3, site.url, { signal })) {
      write(await (await fetch(url, { signal })).text())
      if (++polls === 2) return 'ready'
    }
  }),
  'retries with a random back-off and a timeout': ofWork(async ({ signal }) => {
    for (let attempt = 1; ; attempt++) {
      try {
        const response = await fetch(site.url, {
          signal: AbortSignal.any([signal, AbortSignal.timeout(30_000)]),
        })
        const text = await response.text()
        if (attempt === 1) throw new Error('busy')
        return text
      } catch (error) {
        signal.throwIfAborted()
        if (attempt === 4) throw error
        await sleep(2 ** attempt * (1 + Math.random()), undefined, { signal })
      }
    }
  }),
  'a debounce': ofHooks((settle) => {
    let edits = 0
    const quiet = setTimeout(() => end('completed'), 8)
    const typing = setInterval(() => (++edits < 3 ? quiet.refresh() : clearInterval(typing)), 2)
    const end = (status) => (clearTimeout(quiet), clearInterval(typing), settle(status))
    return { cancel: () => end('killed') }
  }),
  'a watcher that waits for a change': ofWork(async ({ signal }) => {
    const folder = mkdtempSync(join(site.folder, 'watched-'))
    const change = setTimeout(() => writeFileSync(join(folder, 'new'), ''), 5)
    try {
      for await (const { filename } of watch(folder, { signal })) return filename
    } finally {
      clearTimeout(change)
    }
  }),
}

test.concurrent.for(Object.entries(producers))(
  '%s passes, and is seen to be cut short',
  async ([, check], { expect }) => {
    const { cancels } = await checkProducer({ ...propertySettings(2), ...check, settleWithinMs: 3000 })
    expect(cancels.tookEffect).toBeGreaterThan(0)
  },
)
