import { describe, expect, test } from 'vitest'
import { flush } from '../../support/core.js'
import { collect, producing } from './support.js'

const times = (count, piece) => Array.from({ length: count }, (_, n) => piece(n + 1)).join('')
const bar = (name, count) =>
  `${times(count, (n) => `\r${name} [${'#'.repeat((40 * n) / count).padEnd(40)}] ${n}`)}\n`
const lastOf = (name, count) => `[${count - 1} frames overwritten] ${name} [${'#'.repeat(40)}] ${count}\n`

async function finished(raw, sort = 'log', log = { memoryBytes: 2 ** 26 }) {
  const { jobs, id, owner, write, settle } = producing(sort, { log })
  write(raw)
  await settle()
  return {
    read: (options) => jobs.read(id, owner, options),
    peek: (options) => jobs.peek(id, owner, options),
    follow: () => collect(jobs.follow(id, owner)),
  }
}

test.for([
  ['a stray carriage return', '70\r ann\n', '70␍\n ann\n'],
  ['CRLF', 'a\r\nb\r\r\n', 'a\nb\n'],
  ['a shorter frame', 'hello\rHE', 'hello␍\nHE'],
  ['a frame that blanks rub out', 'hello\r     \rHE', 'hello␍\nHE'],
  ['an erased line', 'hello\x1b[2K\x1b[GHE', 'hello\nHE'],
  ['backspaces', 'a😀\b\bxy', 'a😀␈\nxy'],
  ['bold and underline from man', 'N\bNA\bA\bAM\bME\bE _\bl_\bs', 'NAME ls'],
  ['titles and links', '\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\', 'link'],
  ['colours from tput', '\x1b[1mbold\x1b(B\x1b[m \x1b[1mtoo\x1b[m\x0f', 'bold too'],
  ['unterminated sequences', '\x1b]0;error\n\x1b[12\n\x1bPerror', '␛]0;error\n␛[12\n␛Perror'],
  ['a redrawn block', 'a 1\nb 1\n\x1b[2Aa 2\nb 2\n', 'a 1\nb 1\na 2\nb 2\n'],
  ['a block that erased itself', `top\na\nb\n${'\x1b[1A\x1b[2K'.repeat(2)}done\n`, 'top\na\nb\ndone\n'],
  ['a cleared screen', 'old\x1b[2J\x1b[Hnew', 'old\nnew'],
  ['find -print0', './a\0./b c\0', './a␀./b c␀'],
  ['other controls', 'a\x01\x07\tb\x0c\x7f\x85', 'a␁␇\tb␌␡\\x85'],
])('nothing printed vanishes: %s', async ([, raw, text]) => {
  expect((await finished(raw)).read().text).toBe(text)
})

const layers = times(300, (n) => {
  const [up, name] = [1 + (n % 2), 'ba'[n % 2]]
  return `\x1b[${up}A\x1b[2K\r${name}: ${n > 298 ? 'Pull complete' : `Downloading ${n} MB`}\r\x1b[${up}B`
})
const summary = (n) => `${'\x1b[1A\x1b[2K'.repeat(2)}${n === 50 ? 'FAIL a\n' : ''}Tests ${n}\nTime ${n}s\n`

test.for([
  ['a coloured bar', times(2000, (n) => `\r\x1b[32m${n}/2000\x1b[0m`), '[1999 frames overwritten] 2000/2000'],
  ['a spinner', `Wait ${times(100, (n) => `${'|/-\\'[n % 4]}\b`)}ok`, 'Wait /␈\n[99 frames overwritten] ok'],
  [
    'a line that names each file',
    times(99, (n) => `\rCC ${'x'.repeat(n)}\x1b[K`) + '\rok',
    '[99 frames overwritten] ok',
  ],
  ['percentages of any length', times(99, (n) => `${n / 8}%\r`), '[98 frames overwritten] 12.375%'],
  ['rows that look like progress', times(99, (n) => `row ${n}\r`), '[98 frames overwritten] row 99'],
  [
    'an error that the bar overwrote',
    times(100, (n) => `\r\x1b[K${n === 50 ? 'ERROR' : `${n}%`}`),
    '[49 frames overwritten] ERROR␍\n[49 frames overwritten] 100%',
  ],
  [
    'rows that are redrawn one by one',
    `a: Waiting\nb: Waiting\n${layers}Done\n`,
    'a: Waiting\nb: Waiting\n[298 frames overwritten] a: Pull complete\nb: Pull complete\nDone\n',
  ],
  [
    'an error above a block that is redrawn',
    `Tests 0\nTime 0s\n${times(100, summary)}`,
    '[100 frames overwritten] FAIL a\n[100 frames overwritten] Tests 100\nTime 100s\n',
  ],
])('a long run gives its last frame, a count and its news: %s', async ([, raw, text]) => {
  expect((await finished(raw)).read().text).toBe(text)
})

test('a long file with carriage returns for line ends is given whole', async () => {
  const rows = times(5000, (n) => `${['ann', 'robert', 'eve'][n % 3]},${n}\r`)
  expect((await finished(rows)).read().text).toBe(rows.slice(0, -1).replaceAll('\r', '␍\n'))
})

test('a watcher that clears the screen for each build loses none of them', async () => {
  const { text } = (await finished(times(50, (n) => `\x1b[2J\x1b[3J\x1b[H${n} errors\n`))).read()
  expect(text).toBe(times(50, (n) => `${n} errors\n`))
})

test.for([
  ['log', 7000],
  ['readOutput', 7000],
  ['final', 7000],
  ['log', 70_000],
])('in a %s job, two bars of %i frames and an error are three lines to every read', async ([sort, count]) => {
  const job = await finished(`${bar('a', count)}ERROR\n${bar('b', count)}`, sort)
  const text = `${lastOf('a', count)}ERROR\n${lastOf('b', count)}`
  for (const options of [{}, { offset: 0 }, { tailLines: 3 }]) {
    const answer = job.peek({ ...options, maxBytes: 200 })
    expect([answer.text, answer.nextOffset, answer.omitted]).toEqual([text, answer.size, undefined])
  }
  expect(job.peek({ tailLines: 1 }).text).toBe(lastOf('b', count))
  expect([job.read({ maxBytes: 200 }).text, await job.follow()]).toEqual([text, text])
})

test('a read fetches a bounded part of a huge bar, and says what it left out', () => {
  const { log, jobs, id, owner } = producing('log', { log: { memoryBytes: 2 ** 27 } })
  const chunk = Buffer.from(`\r${'#'.repeat(999)}`.repeat(1000))
  for (let n = 0; n < 100; n++) log.write(chunk)
  let fetched = 0
  const bytes = log.bytes.bind(log)
  log.bytes = (from, to) => ((fetched += to - from), bytes(from, to))
  expect(jobs.read(id, owner, { maxBytes: 16_000 }).text).toMatch(/overwritten.*left out.*overwritten/s)
  expect(fetched).toBeLessThan(log.size / 1.5)
})

test('a read of a live job looks through fewer frames, and pages reach what it left out', () => {
  const { log, jobs, id, owner } = producing('log', { log: { memoryBytes: 2 ** 23 } })
  log.write(`${bar('a', 50_000)}ERROR\n${bar('b', 50_000)}`)
  const { text, omitted } = jobs.read(id, owner, { maxBytes: 200 })
  expect(text).toMatch(/^\[\d+ frames overwritten.*left out.*overwritten.* 50000\n$/s)
  let paged = ''
  for (let offset = omitted.from; offset < omitted.to;) {
    const page = jobs.peek(id, owner, { offset, maxBytes: 200 })
    paged += page.text
    offset = page.nextOffset
  }
  expect(paged).toContain('\nERROR\n')
})

test('megabytes of escape sequences that show little give their beginning and their end', async () => {
  const job = await finished(`first\n${'\x1b[0m'.repeat(1e6)}last\n`)
  expect(job.read({ maxBytes: 200 }).text).toMatch(/^first\n.*left out.*\nlast\n$/)
})

test('erasing a long line again and again does not hang', async () => {
  for (const erase of ['\x1b[1Ky', '\x1b[2Ky']) {
    const { text } = (await finished('x'.repeat(500_000) + erase.repeat(100_000))).read()
    expect(text).toBe(`${'x'.repeat(500_000)}\n[99999 frames overwritten] y`)
  }
})

test('a page that has no room for what its byte completes says so', async () => {
  const job = await finished(`\x1b]${'x'.repeat(100)}\n`)
  expect(job.peek({ offset: 102, maxBytes: 50 }).omitted).toEqual({ from: 102, to: 103 })
})

test('a pattern sees the text that backspaces left in place', async () => {
  const { jobs, id, owner, write } = producing()
  write('Progress: 10%\b\b\b   \b\b\b99%\n')
  expect((await jobs.filter(id, 'Progress: 99%', owner)).lines).toHaveLength(1)
})

describe('an answer says that the output is not UTF-8', () => {
  const everyRead = (job) =>
    [job.peek(), job.peek({ offset: 0 }), job.peek({ tailLines: 2 }), job.read({ maxBytes: 100 })].map(
      ({ notUtf8 }) => notUtf8,
    )

  test.for([
    ['Latin-1', Buffer.from('café au lait\n'.repeat(50), 'latin1')],
    ['Latin-1 in the last byte', Buffer.from('café', 'latin1')],
    ['UTF-16', Buffer.from('\ufeffhello\n', 'utf16le')],
    ['UTF-16 with no mark', Buffer.from('hi\n', 'utf16le')],
    ['big-endian UTF-16', Buffer.from('hello\n', 'utf16le').swap16()],
  ])('for %s', async ([, bytes]) => {
    expect(everyRead(await finished(bytes))).toEqual([true, true, true, true])
  })

  test.for([
    ['a literal U+FFFD', 'a\ufffdb\n'],
    ['names that end in NUL', '.\0./a\0./b\0./c\0./d\0'],
    ['characters that a gap cuts', '€'.repeat(1000), { memoryBytes: 100 }],
  ])('but not for %s', async ([, raw, log]) => {
    expect(everyRead(await finished(raw, 'log', log))).toEqual(Array(4).fill(undefined))
  })

  test('but not for lines that it does not give', async () => {
    const job = await finished(Buffer.from('café\nplain\n', 'latin1'))
    expect([job.peek({ tailLines: 1 }).notUtf8, job.peek({ offset: 5 }).notUtf8]).toEqual([
      undefined,
      undefined,
    ])
  })
})

describe('when readOutput throws', () => {
  const failure = '[… reading the output failed: pipe gone …]\n'
  function failing(...answers) {
    const readOutput = () => {
      if (answers.length === 0 || answers[0] === undefined) throw (answers.shift(), new Error('pipe gone'))
      return answers.shift()
    }
    return producing('readOutput', { hooks: { readOutput } })
  }

  test('the reader is told once for each run of failures, and the host is warned', () => {
    const { jobs, id, owner, warnings } = failing('half', undefined, undefined, 'back\n')
    const reads = Array.from({ length: 5 }, () => jobs.read(id, owner).text)
    expect(reads).toEqual(['half', `\n${failure}`, '', 'back\n', failure])
    expect(warnings).toEqual(Array(3).fill(expect.stringContaining('readOutput threw: pipe gone')))
  })

  test('a tail, a filter and a follower learn of it', async () => {
    const { jobs, id, owner, settle } = failing()
    const followed = collect(jobs.follow(id, owner))
    await flush()
    expect(jobs.peek(id, owner, { tailLines: 1 }).text).toBe(failure)
    expect((await jobs.filter(id, 'failed', owner)).lines).toHaveLength(1)
    await settle()
    expect(await followed).toBe(failure)
  })

  test('a failure of the last call, at the ending, is in the output', async () => {
    const { jobs, id, owner, settle } = failing()
    await settle()
    expect(jobs.read(id, owner).text).toBe(failure)
  })
})
