import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { refusal, throwing } from '../registry/support.js'
import { producing, spillOf } from './support.js'

const alphabet = 'abcdefghijklmnopqrstuvwxyz'
const keptText = (log) => log.kept().map(({ from, to }) => Buffer.from(log.bytes(from, to)).toString())

test('a full log keeps its beginning and its end, and counts the rest', () => {
  const log = createOutputLog({ memoryBytes: 8 })
  log.write(alphabet)
  expect([keptText(log), log.size, log.droppedBytes]).toEqual([['ab', 'uvwxyz'], 26, 18])
  expect(log.text()).toEqual({
    text: 'ab\n[… bytes 2 to 20 left out …]\nuvwxyz',
    omitted: { from: 2, to: 20 },
  })
})

test('a chunk is copied, a surrogate pair may be split, and writes after the end are ignored', () => {
  const log = createOutputLog()
  const chunk = Buffer.from('a')
  for (const piece of [chunk, '\ud83d', '\ude00', '\ud83d']) log.write(piece)
  chunk.fill(0)
  log.end()
  log.write('late')
  expect(log.text().text).toBe('a😀\ufffd')
})

test('the spill is opened only once memory is full, and released once', () => {
  const spill = spillOf(100)
  const log = createOutputLog({ memoryBytes: 8, spill })
  log.write(alphabet.slice(0, 8))
  expect(spill.calls).toEqual([])
  log.write(alphabet.slice(8))
  expect(keptText(log)).toEqual([alphabet])
  log.release()
  log.release()
  expect([spill.calls, log.kept()]).toEqual([['open', 'release'], []])
})

test.for([
  ['at open', { maxBytes: 16, open: throwing(new Error('disk full')) }, ['ab', 'uvwxyz']],
  ['midway', spillOf(100, 13), ['abcdefghijkl', 'uvwxyz']],
  ['in a ring write', spillOf(16, 17), ['abcd', 'mnop', 'uvwxyz']],
])('a spill that fails %s costs output and one warning, and never the job', ([, spill, kept]) => {
  const { jobs, id, owner, log, warnings } = producing('log', { log: { memoryBytes: 8, spill } })
  for (const pair of alphabet.match(/../g)) log.write(pair)
  expect(keptText(log)).toEqual(kept)
  expect(warnings).toEqual([expect.stringMatching(/bash-1: output is being dropped.*disk full/)])
  expect(jobs.get(id, owner).status).toBe('running')
})

test.for([
  ['loses nothing if memory bridged it', 'klmn', [alphabet], undefined],
  [
    'goes on after a stated gap',
    'klmnopqrst',
    ['abcdefghij', 'opqrstuvwxyz'],
    { from: 10, to: 14, reason: 'full' },
  ],
])('a spill that fails for a while %s', ([, during, kept, loss]) => {
  const store = spillOf(100).open()
  let full = false
  const write = (...piece) => (full ? throwing(new Error('full'))() : store.write(...piece))
  const open = () => ({ ...store, write })
  const log = createOutputLog({ memoryBytes: 8, spill: { maxBytes: 100, open } })
  for (const letter of alphabet) {
    full = during.includes(letter)
    log.write(letter)
  }
  expect([keptText(log), log.loss, Boolean(log.warning)]).toEqual([kept, loss, Boolean(loss)])
})

test('a read that crosses a loss names it, within its budget', () => {
  const log = createOutputLog()
  log.write('one\n')
  log.skip(6, 'no room')
  log.write('two\n'.repeat(100))
  expect(log.text().text).toMatch(/^one\n.*left out.*\n(two\n){100}\[bytes 4 to 10 are gone: no room\]\n$/)
  expect(log.text(10).text).toBe('two\n'.repeat(100))
  for (let maxBytes = 1; maxBytes < 200; maxBytes++) {
    expect(Buffer.byteLength(log.text(0, maxBytes).text)).toBeLessThanOrEqual(maxBytes)
  }
})

test('a spill smaller than memory takes nothing away', () => {
  const log = createOutputLog({ memoryBytes: 8, spill: spillOf(3) })
  for (const letter of alphabet) log.write(letter)
  expect(keptText(log)).toEqual(['ab', 'uvwxyz'])
})

test('bad limits and chunks are refused, and leave the log as it was', () => {
  const log = createOutputLog()
  expect(() => createOutputLog({ memoryBytes: 0 })).toThrow(refusal('invalid-argument', 'memoryBytes'))
  expect(() => createOutputLog({ spill: spillOf(0) })).toThrow(refusal('invalid-argument', 'spill.maxBytes'))
  for (const chunk of [7, null, new DataView(new ArrayBuffer(2)), new Uint16Array(2)]) {
    expect(() => log.write(chunk)).toThrow(refusal('invalid-argument', 'a string or a Uint8Array'))
  }
  expect(log.size).toBe(0)
})
