import { describe, expect, test } from 'vitest'
import { flush } from '../../support/core.js'
import { refusal } from '../registry/support.js'
import { numbers, producing } from './support.js'

async function matching(raw, pattern) {
  const { jobs, id, owner, write } = producing()
  write(raw)
  return (await jobs.filter(id, pattern, owner)).lines.map(({ text }) => text)
}

test.for([
  ['(?i)error', ['Error: 42']],
  [/ERROR/gi, ['Error: 42']],
  ['\\d+', ['Error: 42']],
  ['bar|42', ['Error: 42', 'foo/bar']],
  ['^foo$', ['foo']],
  ['\\Afoo\\z', ['foo']],
  ['\\bfoo\\/', ['foo/bar']],
  ['(?<word>😀)', ['😀']],
  ['[[:upper:]]', ['Error: 42']],
  ['42\\sfoo', []],
  ['^[^]]+:', ['Error: 42']],
  ['\\Qo/b\\E', ['foo/bar']],
  ['\\u0034\\u0032', ['Error: 42']],
  [/^[^]{3}$/, ['foo']],
])('the pattern %s is matched against each clean line', async ([pattern, lines]) => {
  expect(await matching('\x1b[31mError\x1b[0m: 42\nfoo\r\nfoo/bar\n😀', pattern)).toEqual(lines)
})

test('a line that a later line overwrote is still found', async () => {
  expect(await matching('READY\n\x1b[1A\x1b[2Kidle\n', 'READY')).toEqual(['READY'])
})

test('every frame of a line is matched, and of progress the latest match is given', async () => {
  const bar = Array.from({ length: 500 }, (_, n) => `\rstep ${n}`).join('')
  expect(await matching('READY\r\x1b[Kidle\n', '^READY$')).toEqual(['READY'])
  expect(await matching(`${bar}\n`, '^step 4.$')).toEqual(['step 49'])
  expect(await matching('ann,1\rbob,2\rann,3\r', '^ann')).toEqual(['ann,1␍\nann,3'])
})

test('a catastrophic pattern finishes', async () => {
  expect(await matching(`${'a'.repeat(50_000)}!\naa\n`, '(a+)+$')).toEqual(['aa'])
})

test('a match across two steps of a very long line is found', async () => {
  expect(await matching(`${'x'.repeat(65_533)}needle${'x'.repeat(9000)}`, 'needle')).toHaveLength(1)
})

test.for(['', '(', '*.ts', '(?=a)', '(a)\\1', 'a'.repeat(1001), '.{1000}'.repeat(9), 7, null])(
  'bad pattern %# is refused',
  async (pattern) => {
    const { jobs, id, owner } = producing()
    const refused = refusal('invalid-argument', 'invalid pattern')
    await expect(jobs.filter(id, pattern, owner)).rejects.toEqual(refused)
    await expect(jobs.watch(id, 1000, owner, { pattern })).rejects.toEqual(refused)
  },
)

test('a filter ends, and gives no line twice, on a log that outgrows it', async () => {
  const { jobs, id, owner, write } = producing()
  write(`hit\n${numbers(50_000)}hit\n`)
  const flood = setInterval(() => write('y\n'.repeat(40_000)))
  const { lines } = await jobs.filter(id, 'hit', owner).finally(() => clearInterval(flood))
  expect(lines).toHaveLength(2)
})

test('a filter searches all of a log whose record is dropped meanwhile', async () => {
  const { jobs, id, owner, write, settle } = producing('log', {
    registry: { maxFinishedJobsPerOwner: 0 },
  })
  write(`${numbers(300_000)}hit\n`)
  const search = jobs.filter(id, 'hit', owner)
  await settle()
  expect(await search).toMatchObject({ lines: [{ text: 'hit' }], droppedBytes: 0 })
})

describe.for(['log', 'readOutput'])('a pattern wait on a %s job', (sort) => {
  async function waiting(before, options) {
    const job = producing(sort)
    await job.jobs.filter(job.id, 'loads the matcher', job.owner)
    job.write(before)
    const watch = job.jobs.watch(job.id, 1000, job.owner, { pattern: 'READY', ...options })
    await flush()
    return { ...job, watch }
  }

  test('returns on a line printed before it', async () => {
    const { watch } = await waiting('up\nREADY\n')
    expect(await watch).toMatchObject({ line: { text: 'READY', offset: 3 }, snapshot: { status: 'running' } })
  })

  test('returns on an unfinished line that was split across writes', async () => {
    const { watch, write, clock } = await waiting('up\nRE\x1b[')
    write('1mADY? ')
    clock.increment(50)
    expect(await watch).toMatchObject({ result: 'matched', line: { text: 'READY? ', offset: 3 } })
  })

  test('passes over what is before its offset, and times out', async () => {
    const { watch, clock } = await waiting('READY\n', { offset: 6 })
    clock.increment(1000)
    expect(await watch).toMatchObject({ result: 'timed-out', snapshot: { status: 'running' } })
  })

  test('returns when the job dies, without reporting it', async () => {
    const { watch, settle } = await waiting('up\n')
    await settle('failed')
    expect(await watch).toMatchObject({ result: 'finished', snapshot: { status: 'failed', reported: false } })
  })

  test("matches the job's last words", async () => {
    const { watch, write, settle } = await waiting('')
    write('READY')
    await settle()
    expect((await watch).result).toBe('matched')
  })

  test('rejects on abort, as a filter does, and uses up nothing', async () => {
    const stop = new AbortController()
    const { signal } = stop
    const { watch, jobs, id, owner } = await waiting('up\n', { signal })
    stop.abort()
    await expect(watch).rejects.toEqual(refusal('wait-aborted'))
    await expect(jobs.filter(id, 'up', owner, { signal, offset: 3 })).rejects.toEqual(refusal('wait-aborted'))
    expect(jobs.read(id, owner).text).toBe('up\n')
  })
})
