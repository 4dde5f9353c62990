import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { setTimeout as sleep } from 'node:timers/promises'
import { asyncJob, createJobRegistry } from 'xstate-jobs'
import { checkProducer } from 'xstate-jobs/testing'

declare module 'xstate-jobs' {
  interface JobKindMap {
    upload: 'upload'
  }
}

const uploadJob = (url: string, chunks: string[]) =>
  asyncJob({ kind: 'upload', label: `upload to ${url}` }, async ({ signal, write }) => {
    for (const [index, chunk] of chunks.entries()) {
      await put(`${url}/${index}`, chunk, signal)
      write(`sent ${index + 1}, `)
    }
    return 'done'
  })

async function put(url: string, body: string, signal: AbortSignal): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      const response = await fetch(url, { method: 'PUT', body, signal })
      const answer = await response.text()
      if (response.ok) return
      throw new Error(`HTTP ${response.status}: ${answer}`)
    } catch (error) {
      if (signal.aborted || attempt === 3) throw error
      await sleep(20 * attempt, undefined, { signal })
    }
  }
}

const server = createServer((request, response) => request.resume().on('end', () => response.end()))
await once(server.listen(0, '127.0.0.1'), 'listening')
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`

const jobs = createJobRegistry()
jobs.attachController('example')
const id = jobs.start(uploadJob(url, ['a', 'b']))
const { status } = await jobs.wait(id, 10_000)
console.log(id, status, jobs.read(id).text) // prints: upload-1 completed sent 1, sent 2, done
await jobs.dispose()

const { unchecked } = await checkProducer({
  create: () => uploadJob(url, ['a', 'b']),
  expectedOutput: 'sent 1, sent 2, done',
})
console.log(unchecked) // prints: []
server.close()
