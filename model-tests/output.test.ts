/* oxlint-disable no-control-regex -- answers are checked for control characters */
import { isUtf8 } from 'node:buffer'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { producing, spillOf } from '../test/actors/output/support.js'
import { propertySettings, propertyTimeoutMs } from './settings.js'

const property = (title, arbitraries, check) =>
  test(title, { timeout: propertyTimeoutMs }, () =>
    fc.assert(
      fc.asyncProperty(...arbitraries, async (...values) => check(...values)),
      propertySettings(60),
    ),
  )
const between = (min, max) => fc.integer({ min, max })
const manyOf = (item) => fc.array(item, { maxLength: 120, size: 'max' })

const visible = ['a', 'error', ' ', '\t', 'é', '€', '😀', '\n', '\n'].map((text) => [text, text])
const hidden = ['\x1b[31m', '\x1b[0m', '\x1b[?25l', '\x1b]0;tï😀\x07', '\x1b]8;;x\x1b\\'].map((raw) => [
  raw,
  '',
])
const pieces = [...visible, ...hidden, ['\r\n', '\n']]
const rewrites = [
  '\r',
  '\b',
  '\x1b',
  ...['K', '1K', '2K', 'A', '2B', '99C', 'G', 'J', 'H'].map((end) => `\x1b[${end}`),
]

/** Output that rewrites nothing, with the text that it shows. */
const plain = manyOf(fc.constantFrom(...pieces)).map((chosen) => ({
  bytes: Buffer.from(chosen.map(([raw]) => raw).join('')),
  text: chosen.map(([, text]) => text).join(''),
}))
const anyBytes = manyOf(
  fc.oneof(
    fc.constantFrom(...pieces.map(([raw]) => raw), ...rewrites).map((raw) => Buffer.from(raw)),
    fc.uint8Array({ maxLength: 3 }),
  ),
).map((chunks) => Buffer.concat(chunks))
const sizes = fc.array(between(1, 40), { minLength: 1 })

function* split(bytes, lengths) {
  for (let at = 0, n = 0; at < bytes.length; n++)
    yield bytes.subarray(at, (at += lengths[n % lengths.length]))
}

async function finished(chunks, log) {
  const { jobs, id, owner, write, settle } = producing('log', { log })
  for (const chunk of chunks) write(chunk)
  await settle()
  return {
    read: (options) => jobs.read(id, owner, options),
    peek: (options) => jobs.peek(id, owner, options),
    filter: (pattern, options) => jobs.filter(id, pattern, owner, options),
  }
}

function pagesOf({ peek }, maxBytes) {
  const pages = []
  for (let offset = 0; offset < peek().size; offset = pages.at(-1).nextOffset) {
    pages.push(peek({ offset, maxBytes }))
    expect(pages.at(-1).nextOffset).toBeGreaterThan(offset)
  }
  return pages
}

property(
  'kept bytes are the written ones, and include the beginning and the end, whatever befalls the spill',
  [anyBytes, sizes, between(4, 60), fc.option(fc.tuple(between(1, 200), between(0, 500)))],
  (bytes, lengths, memoryBytes, spill) => {
    const log = createOutputLog({ memoryBytes, spill: spill ? spillOf(...spill) : undefined })
    for (const chunk of split(bytes, lengths)) {
      log.write(chunk)
      const kept = log.kept()
      for (const { from, to } of kept) expect(bytes.subarray(from, to).equals(log.bytes(from, to))).toBe(true)
      expect([kept[0].from, kept.at(-1).to]).toEqual([0, log.size])
      expect(log.size - log.droppedBytes).toBeGreaterThanOrEqual(Math.min(log.size, memoryBytes))
    }
  },
)

property(
  'one read after the end is the same however the writes were split',
  [anyBytes, sizes, between(1, 600)],
  async (bytes, lengths, memoryBytes) => {
    const [whole, parts] = await Promise.all(
      [[bytes], split(bytes, lengths)].map((chunks) => finished(chunks, { memoryBytes })),
    )
    expect(parts.read().text).toBe(whole.read().text)
  },
)

property('reads at any boundaries join to the whole', [plain, sizes], ({ bytes, text }, lengths) => {
  const { jobs, id, owner, write } = producing()
  const reads = [...split(bytes, lengths)].map((chunk) => (write(chunk), jobs.read(id, owner).text))
  expect(reads.join('')).toBe(text)
})

property(
  'pages that can hold a character join to the whole, also far into a log',
  [plain, between(4, 80), fc.boolean()],
  async ({ bytes, text }, size, long) => {
    const times = long ? 100 : 1
    const pages = pagesOf(await finished(Array(times).fill(bytes)), size * times + times - 1)
    expect(pages.map((page) => page.text).join('')).toBe(text.repeat(times))
  },
)

property(
  'across reads, each new frame is given whole, on a line of its own',
  [plain, fc.array(fc.nat())],
  ({ bytes }, counts) => {
    const { jobs, id, owner, write } = producing()
    write(Buffer.concat([bytes, Buffer.from('\nstep none')]))
    jobs.read(id, owner)
    for (const count of counts) {
      write(`\r\x1b[Kstep ${count} 😀`)
      expect(jobs.read(id, owner).text).toBe(`␍\nstep ${count} 😀`)
    }
  },
)

const moves = [
  '\n',
  '\r\n',
  '\r',
  '\r\x1b[K',
  '\b'.repeat(20),
  '\x1b[2K\x1b[G',
  '\n\x1b[A',
  '\n\x1b[3F',
  '\x1b[2B\r',
]

/** Frames that are numbered in order, in runs that share a wording and a way to move the cursor. */
const drawn = fc
  .array(fc.tuple(fc.constantFrom('', 'é', 'get', '\x1b[1mput'), fc.constantFrom(...moves), between(1, 40)), {
    maxLength: 12,
  })
  .map((runs) => {
    const frames = runs.flatMap(([word, move, count]) => Array(count).fill([word, move]))
    const raw = frames.map(([word, move], n) => `<${word}${n}>${move}`).join('')
    return { bytes: Buffer.from(raw), frameCount: frames.length }
  })

const frameLine = /^(?:\[(\d+) frames? overwritten\] )?(?:<\D*(\d+)>)?[␍␈]?$/

function expectEveryFrame(text, frameCount) {
  let next = 0
  for (const line of text.split('\n').filter(Boolean)) {
    expect(line).toMatch(frameLine)
    const [, count = 0, number] = frameLine.exec(line)
    next += Number(count)
    if (number) expect(Number(number)).toBe(next++)
  }
  expect(next).toBe(frameCount)
}

property(
  'every frame is shown whole and unblended, or counted in its place, by reads and by pages',
  [drawn, fc.array(between(1, 400), { minLength: 1 }), between(8, 300)],
  async ({ bytes, frameCount }, lengths, maxBytes) => {
    const { jobs, id, owner, write } = producing()
    const reads = [...split(bytes, lengths)].map((chunk) => (write(chunk), jobs.read(id, owner)))
    const job = await finished([bytes])
    for (const parts of [[job.read()], reads, pagesOf(job, maxBytes)]) {
      expectEveryFrame(parts.map(({ text }) => text).join(''), frameCount)
      expect(parts.filter(({ omitted, notUtf8 }) => omitted ?? notUtf8)).toEqual([])
    }
  },
)

property(
  'a tail is the end of the whole text, frames and counts included',
  [drawn, between(1, 9)],
  async ({ bytes }, tailLines) => {
    const job = await finished([bytes])
    const lines = job.peek().text.match(/.*\n|.+/g) ?? []
    expect(job.peek({ tailLines }).text).toBe(lines.slice(-tailLines).join(''))
  },
)

property(
  'some page says that the output is not UTF-8 if, and only if, it is not',
  [
    fc.oneof(
      anyBytes,
      plain.map(({ bytes }) => Buffer.concat([bytes, Buffer.from('\ufffd')])),
    ),
    between(1, 60),
  ],
  async (any, maxBytes) => {
    const bytes = any.filter((byte) => byte !== 0)
    const pages = pagesOf(await finished([bytes]), maxBytes)
    expect(pages.some(({ notUtf8 }) => notUtf8)).toBe(!isUtf8(bytes))
  },
)

property(
  'for any bytes, paging advances and every answer fits, is well formed and has no controls',
  [anyBytes, between(1, 150), between(1, 600), between(1, 9)],
  async (bytes, maxBytes, memoryBytes, tailLines) => {
    const job = await finished([bytes], { memoryBytes })
    const { lines } = await job.filter('.', { maxBytes })
    const found = { text: lines.map(({ text }) => text).join('\n') }
    for (const { text } of [
      found,
      job.read({ maxBytes }),
      job.peek({ maxBytes, tailLines }),
      ...pagesOf(job, maxBytes),
    ]) {
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(maxBytes)
      expect(text).not.toMatch(/[\x00-\x08\x0b-\x1f\x7f-\x9f\p{Surrogate}]/u)
    }
  },
)

property(
  'what is omitted is exactly what is missing',
  [plain, between(1, 150)],
  async ({ bytes, text }, maxBytes) => {
    const job = await finished([bytes])
    const { text: given, omitted } = job.read({ maxBytes })
    const from = (offset) => job.peek({ offset }).text
    const head = omitted && text.slice(0, text.length - from(omitted.from).length)
    const gap =
      omitted && `${/[^\n]$/.test(head) ? '\n' : ''}[… bytes ${omitted.from} to ${omitted.to} left out …]\n`
    expect(given).toBe(omitted ? head + (given && gap) + from(omitted.to) : text)
  },
)

property(
  'tail and filter agree with splitting the text into lines',
  [
    plain,
    fc.constantFrom(1, 1, 1, 300),
    between(1, 400),
    fc.constantFrom('error', '^a', '😀$', '^$', 'é.*€'),
  ],
  async ({ bytes, text }, times, tailLines, pattern) => {
    const job = await finished(Array(times).fill(Buffer.concat([bytes, Buffer.from('\n')])))
    const lines = `${text}\n`.repeat(times).split('\n').slice(0, -1)
    expect(job.peek({ tailLines }).text).toBe(`${lines.slice(-tailLines).join('\n')}\n`)
    const found = []
    for (let offset = 0; offset !== undefined;) {
      const search = await job.filter(pattern, { offset, maxBytes: 700 * times })
      found.push(...search.lines.map((line) => line.text))
      offset = search.nextOffset
    }
    expect(found).toEqual(lines.filter((line) => new RegExp(pattern, 'u').test(line)))
  },
)
