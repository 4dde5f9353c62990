import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { eventually } from '../../../support/processes.js'
import { gate, numbers, setUpTools } from './support.js'

const compiled = (count) => 'compiled src/errors/error-page.ts with 0 errors\n'.repeat(count)
const error = "src/cart.ts:7:3 - error TS2304: Cannot find name 'totl'.\n\n7   totl += 1\n    ~~~~\n"
const build = compiled(25_000) + error + compiled(25_000) + '    at run (build.js:1:1)\n'.repeat(20)
const found = /found a line at offset (\d+)\./

/** Tools, and a command that prints this text. */
function printing(text, options = {}) {
  const tools = setUpTools(options)
  writeFileSync(join(tools.cwd, 'log'), text)
  return { ...tools, failing: 'cat log; exit 1' }
}

describe('a failed job', () => {
  test('has the error in the middle of 50,000 lines in its first answer, and a search fits in 8,000 characters too', async () => {
    const { say, failing } = printing(build)
    const first = await say('bash', { command: failing })
    expect(first).toContain(error)
    expect(Number(found.exec(first)[1])).toBe(build.indexOf(error))
    expect(first).toMatch(
      /filter and context to search, or with offset \d+\)\n\[status: completed, exit code: 1\]$/,
    )
    const second = await say('job_output', { job_id: 'output-1', filter: 'error TS', context: 5 })
    expect(second).toContain('7   totl += 1\n    ~~~~\n')
    expect(first.length + second.length).toBeLessThan(8000)
  })

  test.each([
    ['job_output', { job_id: 'bash-1' }],
    ['job_wait', { job_ids: ['bash-1'] }],
    ['job_wait', { job_ids: ['bash-1'], pattern: 'never printed' }],
  ])('has its first error in %s %j', async (tool, input) => {
    const { say, finish, failing } = printing(build)
    await finish(failing)
    expect(await say(tool, input)).toContain(error)
  })

  test('has its first error in its notice, beside its last lines', async () => {
    const { notices, finish, failing } = printing(build)
    await finish(failing)
    const { text } = notices.take()
    expect(text).toContain(error)
    expect(text).toContain('at run (build.js:1:1)')
  })

  test('has an error that was cut while it ran in the answer that tells of its end, and only once', async () => {
    const { say, start, open, ended, jobs, owner } = printing(build)
    const job_id = await start(`cat log; ${gate}; exit 1`)
    await eventually(() => jobs.peek(job_id, owner, { maxBytes: 9 }).size).toBe(build.length)
    expect(await say('job_output', { job_id })).not.toContain(error)
    open()
    await ended(job_id)
    expect(await say('job_output', { job_id })).toContain(error)
    expect(await say('job_output', { job_id })).not.toContain(error)
  })

  test.each([
    'TypeError: x is not a function',
    'java.lang.IllegalStateException: closed',
    'error[E0308]: mismatched types',
    '\x1b[31merror\x1b[0m\x1b[90m TS2304: \x1b[0mno such name',
    'Traceback (most recent call last):',
    '--- FAIL: TestCart (0.00s)',
    'panic: index out of range',
    'a.c:1:10: fatal error: b.h: No such file',
  ])('prefers %j to a weak form, and passes over names and counts of none', async (line) => {
    const harmless =
      'Compiling thiserror, error-chain\nuse error::Kind\ncc -Werror error.c\nFAILED: 0\nERRORS=0\n'
    const before = `${harmless}✓ gives an error for a bad id\n${numbers(50)}`
    const { say, finish, failing } = printing(`${before}${line}\n${numbers(50)}`)
    const text = await say('job_wait', { job_ids: [await finish(failing)] })
    expect(Number(found.exec(text)[1])).toBe(Buffer.byteLength(before))
  })

  test('has a weak form if there is no other, and nothing twice or after a success', async () => {
    const { say, finish, failing } = printing(`ok\nthe upload failed again\n${numbers(50)}`)
    const wait = async (command) => say('job_wait', { job_ids: [await finish(command)] })
    expect(await wait(failing)).toContain('at offset 3.')
    expect(await wait('cat log')).not.toMatch(found)
    expect(await wait('echo error: one; exit 1')).not.toMatch(found)
  })

  test.each([300, 1000, 1500, 4000])('keeps to a limit of %i bytes', async (outputLimitBytes) => {
    const { say, failing } = printing(build, { outputLimitBytes })
    const text = await say('bash', { command: failing })
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(outputLimitBytes)
    expect(text.includes('TS2304')).toBe(outputLimitBytes >= 1000)
  })

  test('is searched at both ends of a huge log', async () => {
    const { say, finish } = setUpTools()
    const id = await finish(
      'yes error.ts | head -c 30000000; echo; seq 1500000; echo "fatal: late"; seq 50; exit 1',
    )
    expect(await say('job_wait', { job_ids: [id] })).toContain('fatal: late')
  })
})

describe('a filter', () => {
  const search = async (text, input) => {
    const { call, finish } = printing(text)
    return (await call('job_output', { job_id: await finish('cat log'), ...input })).output
  }

  test('gives offsets, and context that is merged where it overlaps', async () => {
    expect(await search(numbers(20), { filter: '^(1|3|6|20)$', context: 1 })).toBe(
      '1 [offset 0]\n2\n3 [offset 4]\n4\n5\n6 [offset 10]\n7\n--\n19\n20 [offset 48]\n',
    )
  })

  test('keeps the match when its context does not fit', async () => {
    const output = await search(numbers(20_000), { filter: '^10000$', context: 100_000 })
    expect(output).toMatch(/\n9999\n10000 \[offset \d+\]\n10001\n/)
  })

  test.each([5000, 300_000])('shows the match after %i characters of one line', async (length) => {
    const output = await search(`${'é'.repeat(length)}needle${'x'.repeat(length)}\n`, { filter: 'ne+dle' })
    const [, offset] = /^…é+needlex+… \[part of a long line, near offset (\d+)\]\n$/.exec(output)
    expect(Math.abs(2 * length - Number(offset))).toBeLessThan(400)
  })

  test('is asked for when only context is given', async () => {
    await expect(search('a\n', { context: 2 })).rejects.toThrow('context goes with filter')
  })
})
