import { spawn } from 'node:child_process'
import { readFile } from 'node:fs/promises'
import { get } from 'node:http'
import { PassThrough } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { createOutputLog } from 'xstate-jobs'
import { ofHooks, ofWork } from './site.js'

const uncaught = (what) => new RegExp(`the work raises no uncaught error.*\nObserved: ${what}`)

export const errors = {
  'a request that is destroyed with no listener for its error': [
    uncaught('an uncaught exception: Error: socket hang up'),
    (faulty, { url }) =>
      ofHooks((settle) => {
        const request = get(`${url}/file`, (response) => response.resume())
        let status = 'completed'
        if (!faulty) request.on('error', () => status === 'killed' || (status = 'failed'))
        request.on('close', () => settle(status))
        return { cancel: () => ((status = 'killed'), void request.destroy()) }
      }),
  ],
  'a second task that is awaited only after the first': [
    uncaught('an unhandled rejection: AbortError'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        const tasks = [sleep(10, 'a', { signal }), sleep(10, 'b', { signal })]
        return faulty ? (await tasks[0]) + (await tasks[1]) : (await Promise.all(tasks)).join('')
      }),
  ],
  'an abort listener that uses what is not there yet': [
    uncaught('an uncaught exception: TypeError'),
    (faulty) =>
      ofWork(async ({ signal }) => {
        const state = {}
        signal.addEventListener('abort', () => (faulty ? state.session.clear() : state.session?.clear()))
        state.session = await Promise.resolve(new Map())
        await sleep(10, undefined, { signal })
      }),
  ],
  'a progress report that throws in a microtask': [
    uncaught('an uncaught exception: SyntaxError'),
    (faulty) => ofWork(() => queueMicrotask(() => JSON.parse(faulty ? '{' : '{}'))),
  ],
  'a run() that always throws': [
    /the work succeeds when it is left alone.*\n.*run\(\) threw TypeError/,
    (faulty) =>
      ofHooks((settle) => {
        settle('completed', { output: new URL(faulty ? 'localhost' : 'http://localhost').host })
        return { cancel() {} }
      }),
  ],
  'a path with a typo': [
    /the work succeeds when it is left alone.*\n.*It failed: ENOENT/,
    (faulty, { file }) =>
      ofWork(({ signal }) => readFile(faulty ? `${file}x` : file, { encoding: 'utf8', signal })),
  ],
  'a subscription that goes on writing': [
    /no new output appears after the end.*\n.*news/,
    (faulty, { feed }) =>
      ofHooks((settle) => {
        const log = createOutputLog()
        feed.on('line', log.write)
        return { log, cancel: () => (faulty || feed.off('line', log.write), settle('killed')) }
      }),
  ],
  'input that is written after its stream has ended': [
    uncaught('an uncaught exception: Error: write after end'),
    (faulty) =>
      ofHooks((settle) => {
        const sink = new PassThrough()
        const timer = setTimeout(() => settle('completed'), 10)
        return {
          cancel: () => (clearTimeout(timer), settle('killed')),
          input(text, { close }) {
            if (!faulty && sink.writableEnded) throw new Error('its input is closed')
            sink.write(text)
            if (close) sink.end()
          },
        }
      }),
  ],
  'an async input, whose refusal nobody would see': [
    /input takes the text or throws, synchronously/,
    (faulty) =>
      ofHooks((settle) => ({ cancel: () => settle('killed'), input: faulty ? async () => {} : () => {} })),
  ],
  'a filter that never passes on the close of its input': [
    /input reaches the work.*\n.*\n {2}- .*errors.ts/,
    (faulty) => ({
      inputText: 'echoed',
      expectedOutput: 'echoed',
      ...ofHooks((settle) => {
        const log = createOutputLog()
        const child = spawn('cat').on('error', () => {})
        child.on('close', (code) => settle(child.killed ? 'killed' : code === 0 ? 'completed' : 'failed'))
        child.stdout.on('data', log.write)
        child.stdin.on('error', () => {})
        return {
          log,
          cancel: () => void child.kill(),
          input: (text, { close }) => (close && !faulty ? child.stdin.end(text) : child.stdin.write(text)),
        }
      }),
    }),
  ],
}
