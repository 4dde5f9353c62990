import { describe, expect, test } from 'vitest'
import { claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import { claudeResult, codexMessage, emit, fakeProgram, setUpSubagents } from './support.js'

async function play(create, events, { prompt = 'Do it.', ...options } = {}) {
  const program = fakeProgram(emit(...events))
  const provider = create({ ...program.options, ...options })
  const { status, detail, text } = await setUpSubagents().run(provider, { prompt })
  const args = program.read('args').trim().split('\n')
  return { outcome: { status, detail, text }, args, input: program.read('input') }
}

const completed = (text, detail?) => ({ status: 'completed', text, detail })
const failed = (detail) => ({ status: 'failed', text: '', detail })

describe('Codex', () => {
  const done = { type: 'turn.completed' }
  const command = {
    type: 'item.completed',
    item: { type: 'command_execution', aggregated_output: 'private' },
  }
  const warning = { type: 'item.completed', item: { type: 'error', message: 'no metadata' } }
  const commentary = codexMessage('Let me look.', { phase: 'commentary' })
  const empty = failed('the subagent gave an empty answer')

  test.for([
    ['the last message is the answer', [codexMessage('a'), command, codexMessage('b'), done], completed('b')],
    ['errors on the way end nothing', [warning, { type: 'error' }, codexMessage('a'), done], completed('a')],
    ['commentary does not replace the answer', [codexMessage('a'), commentary, done], completed('a')],
    ['commentary alone is no answer', [commentary, command, done], empty],
    [
      'a failed turn is a failure, whatever was said',
      [codexMessage('a'), { type: 'turn.failed', error: { message: 'quota' } }],
      failed('Codex failed: quota'),
    ],
    ['a failed turn needs no reason', [{ type: 'turn.failed' }], failed('Codex failed: it gave no reason')],
    [
      'a message is no answer until the turn completes',
      [codexMessage('a')],
      failed('codex ended without an answer (exit code: 0)'),
    ],
  ])('%s', async ([, events, outcome]) => {
    expect((await play(codexProvider, events)).outcome).toEqual(outcome)
  })

  const body = (message) =>
    JSON.stringify({ type: 'error', error: { type: 'invalid_request_error', message } })

  test.for([
    [body('No such "model".'), 'No such "model".'],
    [body(body('No credit.')), 'No credit.'],
    ['{"detail":"Unsupported model"}', 'Unsupported model'],
    [`unexpected status 404: ${body('Gone')}, url: /v1`, 'unexpected status 404: Gone, url: /v1'],
    ['expected { or }', 'expected { or }'],
    ['{"code":7}', '{"code":7}'],
  ])('the error %s is given as its message', async ([message, words]) => {
    const { outcome } = await play(codexProvider, [{ type: 'turn.failed', error: { message } }])
    expect(outcome).toEqual(failed(`Codex failed: ${words}`))
  })

  test('is read-only unless it is widened', async () => {
    expect((await play(codexProvider, [done])).args).toContain('--sandbox=read-only')
    const options = { sandbox: 'workspace-write', model: 'small', args: ['--add-dir', 'a b'] }
    expect((await play(codexProvider, [done], options)).args.slice(-4)).toEqual([
      '--sandbox=workspace-write',
      '--model=small',
      '--add-dir',
      'a b',
    ])
    expect(() => codexProvider({ sandbox: 'write' })).toThrow('one of read-only, workspace-write')
  })
})

describe('Claude Code', () => {
  const yes = claudeResult({ result: 'yes' })
  const denials = ['Bash', 'Edit', 'Bash'].map((tool_name) => ({ tool_name, tool_input: 'private' }))

  test.for([
    ['only the result is the answer', [{ type: 'assistant', result: 'private' }, yes], completed('yes')],
    ['the first result counts', [yes, claudeResult({ result: 'later' })], completed('yes')],
    ['a field may be null', [{ ...yes, errors: null, permission_denials: null }], completed('yes')],
    [
      'an API error is a failure, although its subtype is success',
      [claudeResult({ is_error: true, result: 'API Error: 400' })],
      failed('Claude Code failed: API Error: 400'),
    ],
    [
      'a failure with no result gives its errors',
      [claudeResult({ subtype: 'error_max_turns', is_error: true, errors: ['too many', 'turns'] })],
      failed('Claude Code failed: too many; turns'),
    ],
    [
      'a failure with neither gives its subtype',
      [claudeResult({ subtype: 'error_during_execution' })],
      failed('Claude Code failed: error_during_execution'),
    ],
    [
      'denied tools are named beside the answer',
      [{ ...yes, permission_denials: denials }],
      completed('yes', 'permission denied for: Bash, Edit'),
    ],
    [
      'denied tools explain an empty answer',
      [claudeResult({ permission_denials: denials })],
      failed('the subagent gave an empty answer; permission denied for: Bash, Edit'),
    ],
  ])('%s', async ([, events, outcome]) => {
    expect((await play(claudeCodeProvider, events)).outcome).toEqual(outcome)
  })

  test('a prompt that begins with a slash is not given as a command', async () => {
    expect((await play(claudeCodeProvider, [yes], { prompt: '/etc is full' })).input).toBe(
      'Task:\n/etc is full',
    )
  })

  test('denies what is not allowed, unless it is widened', async () => {
    expect((await play(claudeCodeProvider, [yes])).args.at(-1)).toBe('--permission-mode=dontAsk')
    const options = { permissionMode: 'acceptEdits', allowedTools: ['Bash(npm test:*)'], model: 'small' }
    expect((await play(claudeCodeProvider, [yes], options)).args.slice(-3)).toEqual([
      '--permission-mode=acceptEdits',
      '--allowedTools=Bash(npm test:*)',
      '--model=small',
    ])
    expect(() => claudeCodeProvider({ permissionMode: 'all' })).toThrow('one of dontAsk')
    expect(() => claudeCodeProvider({ allowedTools: 'Bash' })).toThrow('invalid allowedTools')
  })
})
