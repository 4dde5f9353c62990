import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { runHost } from '../../support/processes.js'

const preamble = `
  import { setTimeout as sleep } from 'node:timers/promises'
  import { asyncJob } from 'xstate-jobs'
  import { checkProducer } from 'xstate-jobs/testing'
  const check = (work) => checkProducer({ numRuns: 1, create: () => asyncJob({ kind: 'bash', label: 'x' }, work) })
  const verdict = (work) => check(work).then(() => 'passed', (error) => error.message.split('\\n')[1])
  const nap = ({ signal }) => sleep(10, 'awake', { signal })
`

test('under node:test, the work’s errors fail no test, a neighbour’s fails its own, and leaks do not hang it', async () => {
  const { ended } = runHost(
    `${preamble}
    import { equal } from 'node:assert'
    import { createServer } from 'node:http'
    import { describe, it } from 'node:test'
    describe('side by side', { concurrency: true }, () => {
      it('sound', async () => {
        const server = createServer((_, response) => response.end('hello')).listen(0, '127.0.0.1')
        await new Promise((resolve) => server.on('listening', resolve))
        const url = 'http://127.0.0.1:' + server.address().port
        const download = async ({ signal }) => console.log(await (await fetch(url, { signal })).text())
        equal(await verdict(download).finally(() => server.close().closeAllConnections()), 'passed')
      })
      it('throws', async () =>
        equal(await verdict(() => process.nextTick(() => { throw 'mine' })), "Observed: an uncaught exception: 'mine'"))
      it('rejects', async () =>
        equal(await verdict(() => void Promise.reject('mine')), "Observed: an unhandled rejection: 'mine'"))
      it('leaks', async () =>
        equal(await verdict(() => new Promise((resolve) => createServer().listen(0, '127.0.0.1', resolve))), 'Observed: still open when done settled:'))
      it('neighbour that throws', () => new Promise(() => setTimeout(() => { throw new Error('theirs') }, 50)))
      it('neighbour that rejects', () => new Promise(() => setTimeout(() => Promise.reject(new Error('theirs')), 50)))
    })`,
    { env: { NODE_OPTIONS: '--test-reporter=tap' } },
  )
  const { output } = await ended
  const results = [...output.matchAll(/^ +(ok|not ok) \d+ - (.*)$/gm)].map(
    ([, result, title]) => `${result} ${title}`,
  )
  expect(results, output).toEqual([
    ...['sound', 'throws', 'rejects', 'leaks'].map((title) => `ok ${title}`),
    'not ok neighbour that throws',
    'not ok neighbour that rejects',
  ])
})

test('with no runner, somebody else’s error still ends the process in the middle of a check', async () => {
  const { ended } = runHost(`${preamble}
    let begin
    new Promise((resolve) => (begin = resolve)).then(() => setTimeout(() => { throw new Error('theirs') }))
    console.log(await verdict((context) => (begin(), nap(context))), 'in the end')`)
  const { exitCode, output } = await ended
  expect([exitCode, output.includes('Error: theirs'), output.includes('passed')]).toEqual([1, true, false])
})

test('a check takes back all that it wrapped, and keeps errors in even if process.emit is replaced meanwhile', async () => {
  const { ended } = runHost(`${preamble}
    import fs, { openSync } from 'node:fs'
    import { Socket } from 'node:net'
    const wrapped = () => [process.emit, process.kill, openSync, fs.open, fs.close, fs.closeSync, fs.promises.open, Socket.prototype._write]
    const before = wrapped()
    await check(nap)
    console.log(wrapped().every((now, index) => now === before[index]))
    console.log(await verdict(() => void ((process.emit = before[0]), Promise.reject('mine'))))`)
  expect(await ended).toMatchObject({
    exitCode: 0,
    output: "true\nObserved: an unhandled rejection: 'mine'\n",
  })
})

test('the README’s example fails with its signal removed', async () => {
  const readme = readFileSync(new URL('../../../README.md', import.meta.url), 'utf8')
  const [example] = /^const napJob[^`]*/m.exec(readme)
  const { output } = await runHost(preamble + example.replace(', { signal })', ')')).ended
  expect(output).toContain('The producer broke a rule: cancel cuts the work short.')
})
