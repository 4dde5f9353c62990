import { describe, expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { flush, setUp } from '../../support/core.js'
import { refusal, throwing } from '../registry/support.js'
import { collect, numbers, producing } from './support.js'

const looks = {
  peek: (jobs, id, caller) => jobs.peek(id, caller).text,
  tail: (jobs, id, caller) => jobs.peek(id, caller, { tailLines: 1 }).text,
  peekBytes: (jobs, id, caller) => Buffer.from(jobs.peekBytes(id, caller).bytes).toString(),
  filter: async (jobs, id, caller) => (await jobs.filter(id, 'two', caller)).lines,
  follow: (jobs, id, caller) => collect(jobs.follow(id, caller)),
  watch: async (jobs, id, caller) => (await jobs.watch(id, 1000, caller, { pattern: 'two' })).line,
}

describe.for(['log', 'readOutput', 'final'])('a %s job', (sort) => {
  test('every look gives the output, uses up nothing and reports nothing', async () => {
    const { jobs, id, owner, write, settle } = producing(sort)
    const raw = 'one\n\x1b[1mtwo\n'
    write(raw)
    await settle()
    const line = { text: 'two', offset: 4, nextOffset: raw.length, ...(sort === 'log' && { writtenAt: 0 }) }
    const seen = await Promise.all(Object.values(looks).map((look) => look(jobs, id, owner)))
    expect(seen).toEqual(['one\ntwo\n', 'two\n', raw, [line], 'one\ntwo\n', line])
    expect(jobs.get(id, owner).reported).toBe(false)
    expect(jobs.read(id, owner)).toMatchObject({ text: 'one\ntwo\n', snapshot: { reported: true } })
    expect(jobs.read(id, owner).text).toBe(sort === 'final' ? 'one\ntwo\n' : '')
  })

  test('every read and input passes the access fence', async () => {
    const { jobs, id, owner } = producing(sort)
    const stranger = jobs.createOwner('bob')
    const read = (_, job, caller) => jobs.read(job, caller)
    const input = (_, job, caller) => jobs.input(job, 'y', caller)
    for (const call of [...Object.values(looks), read, input]) {
      await expect(async () => call(jobs, id, stranger)).rejects.toEqual(refusal('foreign-job'))
      await expect(async () => call(jobs, id)).rejects.toEqual(refusal('foreign-job'))
      await expect(async () => call(jobs, 'bash-9', owner)).rejects.toEqual(refusal('unknown-job'))
    }
  })

  test('5,000 emoji fit caps of 1,000 to 1,003 bytes, in whole characters', async () => {
    const { jobs, id, owner, write, settle } = producing(sort)
    write('😀'.repeat(5000))
    await settle()
    for (const maxBytes of [1000, 1001, 1002, 1003]) {
      for (const options of [{}, { offset: 1 }, { tailLines: 1 }]) {
        const { text } = jobs.peek(id, owner, { ...options, maxBytes })
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxBytes)
        expect(text).toMatch(/^😀{200,}(\n\[.*\]\n😀+)?$|^😀+\n\[.*\]\n😀+$/u)
      }
    }
  })

  test('what a read leaves out is stated, and a filter or a page reaches it', async () => {
    const { jobs, id, owner, write, settle } = producing(sort)
    const raw = `${numbers(50_000)}ERROR here\n${numbers(50_000)}`
    write(raw)
    await settle()
    const { text, omitted } = jobs.read(id, owner, { maxBytes: 1000 })
    const gap = `[… bytes ${omitted.from} to ${omitted.to} left out …]\n`
    expect(text).toBe(raw.slice(0, omitted.from) + gap + raw.slice(omitted.to))
    expect(jobs.peek(id, owner, { offset: omitted.from }).text).toBe(raw.slice(omitted.from))
    const { lines } = await jobs.filter(id, 'ERROR', owner)
    expect(lines).toMatchObject([{ text: 'ERROR here', offset: raw.indexOf('ERROR') }])
  })

  test('a follower and a reader both see everything, and the ending is still told', async () => {
    const { jobs, id, owner, write, settle, clock } = producing(sort)
    const told = []
    jobs.onJobDone(({ reported }) => told.push(reported))
    const followed = collect(jobs.follow(id, owner))
    const watched = jobs.watch(id, 1000, owner)
    write('one\n')
    const first = jobs.read(id, owner).text
    clock.increment(50)
    await flush()
    write('two\n')
    await settle()
    expect([await followed, first + jobs.read(id, owner).text]).toEqual(['one\ntwo\n', 'one\ntwo\n'])
    expect([told, (await watched).result]).toEqual([[false], 'finished'])
  })
})

test('a character split between reads is given whole, and a new frame on a line of its own', () => {
  const { jobs, id, owner, write } = producing()
  const chunks = [Uint8Array.of(0xe2, 0x82), Uint8Array.of(0xac, 10), 'at 10%', '\rat 20%', '\n']
  const reads = chunks.map((chunk) => (write(chunk), jobs.read(id, owner).text))
  expect(reads).toEqual(['', '€\n', 'at 10%', '␍\nat 20%', '\n'])
})

test('the end of one 150 MB line can be read, from bounded memory', () => {
  const { jobs, id, owner, log } = producing()
  const chunk = Buffer.alloc(1e6, 'x')
  for (let n = 0; n < 150; n++) log.write(chunk)
  log.write('END')
  expect(log.size - log.droppedBytes).toBe(4 * 1024 * 1024)
  expect(jobs.peek(id, owner, { tailLines: 1, maxBytes: 5 }).text).toBe('xxEND')
})

test('a follow ends quietly on abort, even if readOutput always has more', async () => {
  const { jobs, id, owner } = producing('readOutput', { hooks: { readOutput: () => 'x' } })
  const stop = new AbortController()
  const followed = collect(jobs.follow(id, owner, { signal: stop.signal }))
  await flush()
  stop.abort()
  expect(await followed).toBe('x')
})

test('a follow whose record is dropped still gets the end', async () => {
  const { jobs, id, owner, write, settle } = producing('log', { registry: { maxFinishedJobsPerOwner: 0 } })
  const pages = jobs.follow(id, owner)
  write('one\n')
  await pages.next()
  write('two\n')
  await settle()
  expect(await collect(pages)).toBe('two\n')
})

test.each([
  ['ends', (pages) => collect(pages)],
  ['is abandoned', () => {}],
])('the log of a dropped record is released when its last follower %s', async (_, finish) => {
  const { jobs } = setUp({ maxFinishedJobsPerOwner: 0 })
  const log = createOutputLog()
  log.write('kept')
  const id = jobs.start({
    kind: 'bash',
    label: 'x',
    run: () => ({ log, cancel() {}, done: Promise.resolve({ status: 'completed' }) }),
  })
  const followers = [jobs.follow(id)]
  await jobs.wait(id, 1)
  expect([jobs.list(), log.kept()]).toEqual([[], [{ from: 0, to: 4 }]])
  await finish(followers.pop())
  await expect.poll(() => (globalThis.gc(), log.kept()), { timeout: 20_000 }).toEqual([])
})

test('bad arguments are refused by name, and use up nothing', async () => {
  const { jobs, id, owner, write } = producing()
  write('kept')
  for (const [name, call] of [
    ['maxBytes', () => jobs.read(id, owner, { maxBytes: 0 })],
    ['offset', () => jobs.peek(id, owner, { offset: -1 })],
    ['tailLines', () => jobs.peek(id, owner, { tailLines: 1.5 })],
    ['combined', () => jobs.peek(id, owner, { tailLines: 1, offset: 0 })],
    ['maxBytes', () => jobs.peekBytes(id, owner, { maxBytes: NaN })],
    ['offset', () => jobs.follow(id, owner, { offset: '1' })],
    ['timeout', () => jobs.watch(id, 0, owner, { pattern: 'a' })],
    ['input text', () => jobs.input(id, 7, owner)],
  ]) {
    await expect(async () => call()).rejects.toEqual(refusal('invalid-argument', name))
  }
  expect(jobs.read(id, owner).text).toBe('kept')
})

test('input reaches a live producer that accepts it, and a refusal says why', async () => {
  const got = []
  const open = producing('log', { hooks: { input: (...call) => got.push(call) } })
  const send = ({ jobs, id, owner }, options) => jobs.input(id, 'y\n', owner, options)
  send(open)
  send(open, { close: true })
  expect(got).toEqual([
    ['y\n', { close: false }],
    ['y\n', { close: true }],
  ])
  await open.settle()
  const broken = producing('log', { hooks: { input: throwing(new Error('pipe closed')) } })
  expect(() => send(open)).toThrow(refusal('input-refused', 'already finished'))
  expect(() => send(producing())).toThrow(refusal('input-refused', 'input closed'))
  expect(() => send(broken)).toThrow(refusal('input-refused', 'pipe closed'))
})
