import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { asyncJob } from 'xstate-jobs'
import { createAgent, openSessionLog } from 'xstate-jobs/agent'
import { eventually, processesIn, runHost, scratchDirectory } from '../../../support/processes.js'
import { bash, call } from './model.js'
import { background, runtimeEvent, startAgent, surroundings, toolOf } from './support.js'

const header = '{"format":"xstate-jobs/session","version":1}\n'
const read = (file) => readFileSync(file, 'utf8')
const entriesIn = (file) =>
  read(file)
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line))

function logFile(text?) {
  const file = join(scratchDirectory(), 'session.jsonl')
  if (text !== undefined) writeFileSync(file, text)
  return file
}

test('the file is private, has a format version, only grows, and holds what the log does', async () => {
  const file = join(scratchDirectory(), 'new', 'session.jsonl')
  const { say, log } = await startAgent([bash('echo hi')], { log: openSessionLog(file) })
  await say('One')
  const before = read(file)
  await say('Two')
  expect(before.startsWith(header) && read(file).startsWith(before)).toBe(true)
  expect(statSync(file).mode & 0o777).toBe(0o600)
  expect(entriesIn(file)).toEqual(log.entries)
  expect(log.entries.map(({ type }) => type).join(' ')).toBe(
    'input step reply result step reply turn.ended input step reply turn.ended',
  )
})

test('every request can be made again from the file as it was at that moment', async () => {
  const file = logFile()
  const copies = []
  const replies = [
    [bash('seq 3'), call('price'), call('unknown')],
    'Done',
    { status: 400, message: 'no' },
    'Fine',
  ]
  const tools = { price: toolOf(() => (first.send('Meanwhile'), { euros: 4, on: new Date(0) })) }
  const first = await startAgent(() => replies[copies.push(read(file)) - 1], { log: file, tools })
  for (const text of ['One', 'Two', 'Three']) await first.say(text)
  expect(copies).toHaveLength(4)
  for (const [index, copy] of copies.entries()) {
    const again = await startAgent([], { log: logFile(copy), tools })
    await again.say('Again')
    expect(again.requests[0].body.messages.slice(0, -1)).toEqual(first.requests[index].body.messages)
  }
})

test('after a SIGKILL in mid-step the unfinished calls are closed as interrupted, and never run', async () => {
  const file = logFile()
  const calls = [
    background('sleep 300'),
    bash('echo ran >> count; touch began; sleep 300'),
    bash('touch later'),
  ]
  const { baseURL, cwd, exists } = await surroundings([calls])
  const host = runHost(`
    import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
    import { createJobRegistry } from 'xstate-jobs'
    import { createAgent } from 'xstate-jobs/agent'
    const model = createOpenAICompatible({ name: 'scripted', baseURL: '${baseURL}' })('scripted')
    createAgent({ model, jobs: createJobRegistry(), cwd: '${cwd}', log: '${file}', approve: () => true })
      .start().send({ type: 'user.message', text: 'Deploy' })`)
  await eventually(() => exists('began')).toBe(true)
  host.child.kill('SIGKILL')
  await host.ended
  await eventually(() => processesIn(cwd)).toEqual([])

  // A start that is given up must not add the same entries twice.
  await (await startAgent([], { log: file, cwd })).close()
  const { say, requests, isIdle } = await startAgent([], { log: file, cwd })
  expect(isIdle()).toBe(true)
  await say('Where were we?')
  expect(requests[0].messages.slice(2).map(({ content }) => content)).toEqual([
    'started background job bash-1',
    expect.stringMatching(/^Interrupted.*not repeated/),
    expect.stringMatching(/^Interrupted/),
    expect.stringMatching(/runtime event.*are gone\. You have no live jobs/s),
    'Where were we?',
  ])
  expect([read(join(cwd, 'count')), exists('later')]).toEqual(['ran\n', false])
})

test('a file that is cut at any byte gives its whole lines, and the session goes on from it', async () => {
  const file = logFile()
  // Without tools, whose descriptions would make the file ten times as long.
  const first = await startAgent([[call('job_list'), call('job_list')], '5 €'], {
    log: file,
    preset: [],
    policy: {},
  })
  await first.say('€?')
  const [bytes, entries, torn] = [readFileSync(file), entriesIn(file), logFile()]
  for (let size = 0; size <= bytes.length; size++) {
    writeFileSync(torn, bytes.subarray(0, size))
    const wholeLines = String(bytes.subarray(0, size + 1)).split('\n').length - 1
    const whole = entries.slice(0, Math.max(0, wholeLines - 1))
    expect(openSessionLog(torn).entries).toEqual(whole)
    if (size % 61 !== 7 && bytes[size] !== 0x0a && bytes[size] !== 0x82) continue
    const { say, close } = await startAgent([], { log: torn, preset: [], policy: {} })
    expect(await say('Again')).toMatchObject({ reason: 'answered' })
    await close()
    expect(entriesIn(torn).slice(0, whole.length)).toEqual(whole)
  }
})

test.each([
  [
    'from a newer version',
    `${header.replace('1', '2')}{"type":"novel"}\n{"to`,
    /version 2.*newer xstate-jobs/,
  ],
  ['of something else', 'my notes', /is not a session log/],
  ['of something else after a blank line', '\nmy notes', /is not a session log/],
  ['whose version is text', header.replace('1', '"1"'), /version is not a number/],
  ['of other JSON', '{"name":"x"}\n', /is not a session log/],
  ['that is damaged in the middle', `${header}{"ty\n{"at":1,"type":"step"}\n`, /line 2: it is not JSON/],
  ['with an entry that lacks a field', `${header}{"at":1,"type":"input","from":"person"}\n`, /line 2.*text/s],
])('a file %s is refused and left untouched', async (_, text, why) => {
  const { options } = await surroundings([])
  const file = logFile(text)
  expect(() => createAgent({ ...options, log: file })).toThrow(why)
  expect(() => openSessionLog(file)).toThrow(
    expect.objectContaining({ code: 'storage-failed', message: expect.stringContaining(file) }),
  )
  expect(read(file)).toBe(text)
})

test('nothing is done that cannot be recorded, and nothing is lost once it can', async () => {
  const file = logFile()
  let saved
  const breakFile = () => ((saved = read(file)), rmSync(file), mkdirSync(file), bash('touch made'))
  const { say, exists, log, requests } = await startAgent([breakFile], { log: openSessionLog(file) })
  expect((await say('One')).error.message).toContain(`${file} cannot be written`)
  expect(await say('Two')).toMatchObject({ reason: 'failed' })
  expect([exists('made'), requests.length]).toEqual([false, 1])
  rmSync(file, { recursive: true })
  writeFileSync(file, saved)
  expect(await say('Three')).toMatchObject({ reason: 'answered' })
  expect(entriesIn(file)).toEqual(log.entries)
})

test('a file that something else has changed is not written to', async () => {
  const file = logFile()
  const { say, requests } = await startAgent([], { log: file })
  await say('One')
  writeFileSync(file, header)
  expect((await say('Two')).error.message).toContain('something else has changed it')
  expect([read(file), requests.length]).toEqual([header, 1])
})

const said = `${header}{"at":1,"type":"input","from":"person","text":"One"}\n`

test.each([
  ['a BOM', `\uFEFF${said}`, ['One', 'Two']],
  ['leading blank lines', `\n \n${said}`, ['One', 'Two']],
  ['a BOM, CRLF and a torn line', `\uFEFF\n${said}{"at`.replaceAll('\n', '\r\n'), ['One', 'Two']],
  ['nothing but a BOM and a blank line', '\uFEFF\n', ['Two']],
])('a file with %s opens, goes on, and is made private', async (_, text, inputs) => {
  const file = logFile(text)
  chmodSync(file, 0o644)
  await (await startAgent([], { log: file })).say('Two')
  expect(openSessionLog(file).entries.flatMap((entry) => entry.text ?? [])).toEqual(inputs)
  expect(statSync(file).mode & 0o777).toBe(0o600)
})

test('a path that begins with ~ is in the home folder', () => {
  const home = scratchDirectory()
  vi.stubEnv('HOME', home)
  onTestFinished(() => void vi.unstubAllEnvs())
  expect(openSessionLog('~/chat.jsonl').file).toBe(join(home, 'chat.jsonl'))
})

test("a resumed session's ids go on from the log's, also from those that it only heard of", async () => {
  const log = logFile()
  const sumFor = (jobs) => ({
    ...asyncJob({ kind: 'sum', label: 'sum' }, async () => {}),
    owner: jobs.owners()[0],
  })
  const first = await startAgent([[bash('seq 9000'), background('true')]], { log })
  await first.say('One')
  first.jobs.start(sumFor(first.jobs))
  await first.jobsEnded(2)
  await first.say('Two')
  await first.close()
  const { say, jobs, requests } = await startAgent([[bash('seq 9000'), background('true')]], { log })
  await say('Three')
  expect(requests[1].results.at(-2)).toContain('job_output output-2 with')
  expect(requests[1].results.at(-1)).toMatch(/^started background job bash-2/)
  expect(jobs.start(sumFor(jobs))).toBe('sum-2')
})

test('a log in memory passes to another agent, and a fork of it goes its own way', async () => {
  const first = await startAgent(['A'])
  await first.say('One')
  await first.close()
  const fork = first.log.fork(logFile())
  for (const log of [first.log, fork]) {
    const { say, requests } = await startAgent([], { log })
    await say('Two')
    expect(requests[0].messages.map(({ content }) => content)).toEqual(['One', 'A', 'Two'])
  }
  expect(() => first.log.fork(fork.file)).toThrow('holds a session already')
})

// People have files like this one, so it is never edited. A new format gets a file of its own beside it.
test('a version 1 log, with every type of entry, is read whole', async () => {
  const file = logFile()
  copyFileSync(new URL('version-1.jsonl', import.meta.url), file)
  const [before, log] = [read(file), openSessionLog(file)]
  expect(log.entries).toEqual(entriesIn(file))
  expect(new Set(log.entries.map(({ type }) => type))).toEqual(
    new Set(['input', 'step', 'reply', 'result', 'turn.ended', 'goal', 'trim', 'summary']),
  )
  const { agent, turnEnded, requests, exists } = await startAgent([], { log, maxRounds: 3 })
  agent.send({ type: 'goal.resume' })
  await turnEnded(1)
  expect(requests[0].messages).toMatchObject([
    { role: 'user', content: `${runtimeEvent}A summary of the conversation so far:\nThey said hello.` },
    { role: 'user', content: 'Build it, 5 € at most' },
    { content: 'Building.', reasoning_content: 'Look first.', tool_calls: { length: 4 } },
    { tool_call_id: 'a', content: expect.stringMatching(/^(?=.{0,300}$)1\n2\n.*149\n150$/s) },
    { tool_call_id: 'b', content: 'started background job bash-1' },
    { tool_call_id: 'c', content: '{"euros":4}' },
    { tool_call_id: 'd', content: expect.stringContaining('found') },
    { role: 'user', content: 'Hurry' },
    { role: 'user', content: expect.stringContaining(`${runtimeEvent}background job bash-1`) },
    { tool_calls: [{ function: { name: 'bash', arguments: '{"command":"touch deployed"}' } }] },
    { tool_call_id: 'e', content: 'Interrupted.' },
    { role: 'user', content: expect.stringContaining('The session was resumed') },
    { role: 'user', content: expect.stringMatching(/Round 3 .*\nShip it/) },
  ])
  expect([read(file).startsWith(before), exists('deployed')]).toEqual([true, false])
})
