import { join } from 'node:path'
import { Client } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { describe, expect, onTestFinished, test } from 'vitest'
import manifest from '../../../../package.json' with { type: 'json' }
import { eventually, expectToDie, scratchDirectory } from '../../../support/processes.js'
import { bin } from '../cli/cli.js'
import { currentRevision, revisions, serve } from './support.js'

const notice = /^background job bash-1 \(bash: build\) finished .*exit code: 3[^]*bye/

describe.for(revisions)('a client of revision %s', (revision) => {
  test('gets the instructions, and six tools with their schemas', async () => {
    const { client } = await serve({ revision })
    expect(client.getNegotiatedProtocolVersion()).toBe(revision)
    expect(client.getServerVersion()).toMatchObject({ name: manifest.name, version: manifest.version })
    expect(client.getInstructions()).toMatch(/do not poll[^]*only with the result of your next call/)

    const { tools } = await client.listTools()
    expect(
      tools.map((tool) => [tool.name, tool.inputSchema.required ?? [], tool.annotations.readOnlyHint]),
    ).toEqual([
      ['bash', ['command'], false],
      ['job_output', ['job_id'], true],
      ['job_list', [], true],
      ['job_kill', ['job_id'], false],
      ['job_wait', [], true],
      ['job_input', ['job_id'], false],
      ['job_restart', ['job_id'], false],
    ])
    expect(tools[6].annotations).toEqual(tools[0].annotations)
    expect(tools[4].inputSchema.properties.job_ids).toMatchObject({
      type: 'array',
      items: { type: 'string' },
    })
    expect(tools.filter(({ outputSchema, description }) => outputSchema || !description)).toEqual([])
  })

  test('gets a list of tools of under 7,000 characters, which every request pays for', async () => {
    const { client } = await serve({ revision })
    const { tools } = await client.listTools()
    expect(JSON.stringify(tools).length).toBeLessThan(7000)
  })

  test('gets text and nothing else from every tool', async () => {
    const { call } = await serve({ revision })
    for (const [name, input, expected] of [
      ['bash', { command: 'echo quick' }, /^quick\n.*exit code: 0/],
      ['job_list', undefined, /no background jobs/],
      ['bash', { command: 'cat', stdin: true }, /started background job bash-1/],
      ['job_input', { job_id: 'bash-1', text: 'echoed\n' }, /sent 7 bytes/],
      ['job_wait', { job_ids: ['bash-1'], pattern: 'echoed' }, /^matched/],
      ['job_output', { job_id: 'bash-1' }, /^echoed\n\[status: running/],
      ['job_kill', { job_id: 'bash-1' }, /requested cancellation/],
      ['job_wait', { job_ids: ['bash-1'] }, /status: killed/],
    ]) {
      const { content, structuredContent, isError } = await call(name, input)
      expect({ content, structuredContent, isError }).toEqual({
        content: [{ type: 'text', text: expect.stringMatching(expected) }],
      })
    }
  })

  test('gets a notice with the first result after the ending, and never again', async () => {
    const { startHeld, texts } = await serve({ revision })
    const finish = await startHeld('build')
    finish()
    let result
    await eventually(async () => (result = await texts('job_list')).join()).not.toMatch(
      /^bash-1 \[bash\] running — build/,
    )
    expect(result).toEqual([expect.stringContaining('completed'), expect.stringMatching(notice)])
    expect(await texts('job_list')).toHaveLength(1)
  })

  test('loses neither output nor notice to a call that it cancels', async () => {
    const { startHeld, call, text, untilNotice } = await serve({ revision })
    const finish = await startHeld('build')
    await call('job_wait', { job_ids: ['bash-1'], pattern: 'hello' })
    const cancel = new AbortController()
    const waiting = call('job_output', { job_id: 'bash-1', wait: true }, cancel.signal)
    await call('job_list')
    cancel.abort('changed my mind')
    await expect(waiting).rejects.toThrow('changed my mind')
    await call('job_list')

    finish()
    expect((await untilNotice('job_list')).content[1].text).toMatch(notice)
    expect(await text('job_output', { job_id: 'bash-1' })).toMatch(/^hello\nbye\n/)
  })
})

test("the official client's own transport negotiates the current revision", async () => {
  const client = new Client({ name: 'test', version: '1.0.0' }, { versionNegotiation: { mode: 'auto' } })
  const cwd = scratchDirectory()
  onTestFinished(() => client.close())
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [bin, 'mcp'], cwd }))
  expect(client.getNegotiatedProtocolVersion()).toBe(currentRevision)
  expect((await client.callTool({ name: 'bash', arguments: { command: 'pwd' } })).content[0].text).toContain(
    cwd,
  )
})

test.for([
  ['a foreground command', 'bash', { command: 'echo other' }, /^other/, undefined],
  ['an unknown id', 'job_kill', { job_id: 'bash-9' }, /unknown job bash-9; call job_list/, true],
  ['a wrong argument', 'job_output', { which: 'bash-1' }, /The arguments are: job_id/, true],
])('a notice rides once on the result of %s', async ([, name, input, answer, isError]) => {
  const { startHeld, untilNotice, texts } = await serve()
  const finish = await startHeld('build')
  finish()
  const result = await untilNotice(name, input)
  expect(result.isError).toBe(isError)
  expect(result.content.map(({ text }) => text)).toEqual([
    expect.stringMatching(answer),
    expect.stringMatching(notice),
  ])
  expect(await texts(name, input)).toHaveLength(1)
})

test('an ending that the answer shows brings no notice', async () => {
  const { startHeld, texts } = await serve()
  const finish = await startHeld('build')
  const waiting = texts('job_wait', { job_ids: ['bash-1'] })
  await texts('job_list')
  finish()
  expect(await waiting).toEqual([expect.stringContaining('exit code: 3')])
  expect(await texts('job_list')).toHaveLength(1)
})

test('cancelling a foreground call stops its command, and leaves no job', async () => {
  const { call, text } = await serve()
  const cancel = new AbortController()
  const running = call('bash', { command: 'echo $$ > pid; exec sleep 600' }, cancel.signal)
  const pid = parseInt(await text('bash', { command: 'until [ -s pid ]; do sleep 0.02; done; cat pid' }))
  expect(pid).toBeGreaterThan(1)
  cancel.abort('changed my mind')
  await expect(running).rejects.toThrow('changed my mind')
  await expectToDie([pid])
  expect(await text('job_list')).toBe('(no background jobs)')
})

test('garbage on stdin, a warning and a noisy command put nothing but the protocol on stdout', async () => {
  const { child, text, written } = await serve({ env: { TMPDIR: join(scratchDirectory(), 'missing') } })
  child.stdin.write(
    Buffer.from('not json\n\n{"jsonrpc":"2.0"\n{"not":"a message"}\n[]\n\xff\x00\n', 'latin1'),
  )
  await eventually(() => written.stderr).toMatch(/^xstate-jobs: skipped a line/)
  await text('bash', { command: 'cat; echo noise >&2; seq 200000', run_in_background: true, stdin: false })
  expect(await text('job_output', { job_id: 'bash-1', wait: true })).toContain('exit code: 0')
  await eventually(() => written.stderr).toContain('ENOENT')

  const messages = written.stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
  expect(messages.map(({ jsonrpc }) => jsonrpc)).toEqual(['2.0', '2.0', '2.0'])
  expect(
    written.stderr
      .trimEnd()
      .split('\n')
      .filter((line) => !line.startsWith('xstate-jobs: ')),
  ).toEqual([])
})
