import { expect, test } from 'vitest'
import { setUpTools } from './support.js'

const done = '[status: completed, exit code: 0]'

test('raw gives the bytes, escaped, in the foreground and of a job', async () => {
  const { say, finish } = setUpTools()
  const command = String.raw`printf 'a\r\n\\b\0\t\033[1m\303\251\n'`
  const last = String.raw`\\b\x00\t\x1b[1m\xc3\xa9`
  const escaped = `a\\r\n${last}\n${done}`
  expect(await say('bash', { command, raw: true })).toBe(escaped)
  const job_id = await finish(command)
  await say('job_output', { job_id })
  expect(await say('job_output', { job_id, raw: true })).toBe(escaped)
  expect(await say('job_output', { job_id, raw: true, tail: 1 })).toBe(`${last}\n${done}`)
  await expect(say('job_output', { job_id, raw: true, filter: 'a' })).rejects.toThrow('give one')
})

test('the hints of a long raw answer lead to every byte', async () => {
  const { call } = setUpTools({ outputLimitBytes: 500 })
  let answer = await call('bash', { command: 'head -c 1000 /dev/zero', raw: true })
  let all = answer.output
  for (
    let hint;
    (hint = /job_output (\S+) with raw and offset (\d+)/.exec(answer.text));
    all += answer.output
  ) {
    answer = await call('job_output', { job_id: hint[1], raw: true, offset: hint[2] })
  }
  expect(all).toBe('\\x00'.repeat(1000))
})

test.for([
  ['Latin-1', String.raw`printf 'caf\351\n'`, true],
  ['UTF-16', String.raw`printf '\377\376o\0k\0\n\0'`, true],
  ['UTF-8', String.raw`printf 'caf\303\251 \357\277\275\n'`, false],
])('output in %s is said not to be UTF-8, or not', async ([, command, isSaid]) => {
  const { say, finish } = setUpTools()
  const job_id = await finish(command)
  const reads = [{}, { tail: 2 }, { offset: 0 }].map((input) => say('job_output', { job_id, ...input }))
  for (const text of await Promise.all([say('bash', { command }), ...reads])) {
    expect(text.includes('(this output is not UTF-8; raw: true gives its bytes)'), text).toBe(isSaid)
  }
})
