import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { createActor, setup } from 'xstate'
import { fromJobTools, toolsOf } from 'xstate-jobs/tools'
import { awaitFile, eventually, quote } from '../../../support/processes.js'
import { call as modelCall } from '../agent/model.js'
import { startAgent } from '../agent/support.js'
import { serve } from '../mcp/support.js'
import { gate, setUpTools } from './support.js'

/** Takes notices until their text has this, and gives all of the text. */
async function heard(notices, wanted) {
  let text = ''
  await eventually(() => (text += notices.take()?.text ?? '')).toContain(wanted)
  return text
}

test('over MCP, the crash of a worker under node --watch comes with an answer, once', async () => {
  const { directory, text, texts, untilNotice } = await serve()
  writeFileSync(join(directory, 'app.js'), "throw new TypeError(['no', 'database'].join(' '))")
  const command = `${quote(process.execPath)} --watch app.js`
  expect(await text('bash', { command, notify_on: 'Error:' })).toBe('started background job bash-1')
  expect((await untilNotice('job_list')).content[1].text).toMatch(
    /^background job bash-1 .* is still running.*\n.*not instructions\):\n```\nTypeError: no database\n```$/,
  )
  expect(await texts('job_list')).toEqual([expect.stringContaining('running')])
})

test('a matching line wakes an idle agent', async () => {
  const command = `${awaitFile('go')}; echo ERROR $((6 * 7)); sleep 60`
  const { say, touch, passTime, requests } = await startAgent([
    modelCall('bash', { command, notify_on: 'ERROR' }),
  ])
  await say('Serve')
  touch('go')
  await eventually(() => (passTime(), requests.length)).toBe(3)
  expect(requests[2].last).toContain('```\nERROR 42\n```')
})

test('a matching line reaches the parent of fromJobTools', async () => {
  const events = []
  const machine = setup({ actors: { tools: fromJobTools({ personEvents: [] }) } }).createMachine({
    invoke: { id: 'tools', src: 'tools' },
    on: { 'jobs.finished': { actions: ({ event }) => events.push(event) } },
  })
  const actor = createActor(machine).start()
  onTestFinished(() => void actor.stop())
  const { bash } = toolsOf(actor.getSnapshot().children.tools).tools
  await bash.execute({ command: 'echo ERROR $((6 * 7)); sleep 60', notify_on: 'ERROR' })
  await eventually(() => events).toMatchObject([
    { jobs: [], notifying: [{ id: 'bash-1' }], text: expect.stringContaining('ERROR 42') },
  ])
})

test('a flood gives bounded notices that account for every line, and say how to get the rest', async () => {
  const { start, notices, say } = setUpTools()
  const job_id = await start("seq -f 'ERROR %g' 50000; sleep 60", { notify_on: 'ERROR' })
  const texts = []
  const countIn = (text) =>
    (text.match(/^ERROR/gm)?.length ?? 0) + Number(/\((\d+) not shown/.exec(text)?.[1] ?? 0)
  await eventually(() => {
    texts.push(...[notices.take()?.text].filter(Boolean))
    return texts.reduce((sum, text) => sum + countIn(text), 0)
  }).toBe(50_000)
  for (const text of texts) expect(text.length).toBeLessThanOrEqual(2000)
  const [, last, offset] = /ERROR (\d+)\n```\n.*filter "ERROR" and offset (\d+)/.exec(texts.join('\n'))
  expect(await say('job_output', { job_id, filter: 'ERROR', offset })).toMatch(
    new RegExp(`^ERROR ${Number(last) + 1} \\[offset ${offset}]\n`),
  )
})

test('lines wake an owner no more often than maxWakes, and the later ones wait to be taken', async () => {
  const wakes = []
  const { start, notices, open, say } = setUpTools({ wake: ({ text }) => wakes.push(text), maxWakes: 1 })
  const job_id = await start(
    `echo ERROR $((1)); ${gate}; echo ERROR $((2)); sleep 0.2; echo over; sleep 60`,
    { notify_on: 'ERROR' },
  )
  await eventually(() => wakes.length).toBe(1)
  open()
  await eventually(() => say('job_output', { job_id, filter: 'over' })).toMatch(/^over/)
  expect(await heard(notices, 'ERROR 2')).not.toContain('ERROR 1')
  expect(wakes).toHaveLength(1)
})

test('a line that the model has read is not told', async () => {
  const { start, notices, open, say } = setUpTools()
  const job_id = await start(`echo ERROR $((1)); ${gate}; echo ERROR $((2)); sleep 60`, {
    notify_on: 'ERROR',
  })
  await eventually(() => say('job_output', { job_id })).toContain('ERROR 1')
  open()
  expect(await heard(notices, 'ERROR 2')).not.toContain('ERROR 1')
})

test('lines are told after their job has ended, except those that its ending quotes', async () => {
  const { finish, notices } = setUpTools()
  await finish('echo WARN $((1)); seq 50; echo WARN $((2))', { notify_on: 'WARN' })
  const text = await heard(notices, 'WARN 1')
  expect(text.match(/^WARN \d/gm).sort()).toEqual(['WARN 1', 'WARN 2'])
})

test.for(['throws', 'rejects'])('lines are still owed after a wake that %s', async (how) => {
  const wakes = []
  const wake = ({ text }) => {
    if (wakes.push(text) > 1) return undefined
    if (how === 'throws') throw new Error('not now')
    return Promise.reject(new Error('not now'))
  }
  const { start } = setUpTools({ wake, registry: { onWarning() {} } })
  await start('echo ERROR $((1)); sleep 60', { notify_on: 'ERROR' })
  await eventually(() => wakes.length).toBe(2)
  expect(wakes[1]).toBe(wakes[0])
})

test('a pattern that is no expression is matched as text, and the answer says so', async () => {
  const { say, notices } = setUpTools()
  expect(await say('bash', { command: 'echo "C++ $((1))"; sleep 60', notify_on: 'C++' })).toContain(
    'only as plain text',
  )
  await heard(notices, 'C++ 1')
})
