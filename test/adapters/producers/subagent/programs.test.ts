import { chmodSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import { quote } from '../../../support/processes.js'
import { claudeSays, codexSays, fakeProgram, setUpSubagents } from './support.js'

const products = [
  { name: 'codex', create: codexProvider, says: codexSays, executable: 'codex', from: '@openai/codex' },
  {
    name: 'claude-code',
    create: claudeCodeProvider,
    says: claudeSays,
    executable: 'claude',
    from: '@anthropic-ai/claude-code',
  },
]

/** A plain child, and one in another session whose parent has gone. */
const litter = 'sleep 300 & (setsid sleep 300 &)'

describe.for(products)('$name', ({ name, create, says, executable, from }) => {
  function setUp(script, more = {}) {
    const program = fakeProgram(script, executable)
    const subagents = setUpSubagents()
    const provider = create({ ...program.options, ...more })
    return { ...program, ...subagents, provider, ask: (job?) => subagents.run(provider, job) }
  }

  test('is found on PATH, and is not started until a job is', async () => {
    const { bin, cwd, has } = fakeProgram(says('yes'), executable)
    const provider = create({ cwd, env: { PATH: `${bin}:/usr/bin:/bin` } })
    expect(provider).toMatchObject({ name, timeoutMs: 30 * 60_000 })
    const { run } = setUpSubagents()
    expect(has('args')).toBe(false)
    expect(await run(provider)).toMatchObject({ status: 'completed', text: 'yes' })
  })

  test('gets the prompt whole on stdin, and never as an argument', async () => {
    const prompt = `--help "$(touch run)" 🌍\n${'long '.repeat(100_000)}`
    const { ask, read } = setUp(says('yes'))
    await ask({ prompt })
    expect(read('input')).toBe(prompt)
    expect(read('args')).not.toContain('long')
  })

  test('says what to install if it is missing', async () => {
    const { ask } = setUp('', { command: undefined, env: { PATH: '/nonexistent' } })
    expect(await ask()).toMatchObject({
      status: 'failed',
      detail: expect.stringMatching(`^${executable} was not found.*npm install -g ${from}$`),
    })
  })

  test('names the cause if it cannot be started', async () => {
    expect((await setUp('', { cwd: '/nonexistent' }).ask()).detail).toMatch(/nonexistent: it does not exist/)
    expect((await setUp('', { args: ['a\0b'] }).ask()).detail).toMatch(/could not start.*null bytes/)
    const { options, ask } = setUp('')
    chmodSync(options.command, 0o644)
    expect((await ask()).detail).toContain('is not executable')
  })

  test('leaves no process after success', async () => {
    const { ask, left } = setUp(`${litter}; ${says('yes')}`)
    expect((await ask()).status).toBe('completed')
    expect(left()).toEqual([])
  })

  test('may tidy up after its answer, and is stopped if it never exits', async () => {
    const { ask, left, has } = setUp(`${says('yes')}; sleep 0.1; touch tidied; sleep 300`)
    expect(await ask()).toMatchObject({ status: 'completed', text: 'yes' })
    expect([has('tidied'), left()]).toEqual([true, []])
  })

  test('leaves no process after a cancel, which is a kill even if it exits 0', async () => {
    const { start, provider, appears, kill, left } = setUp(`trap 'exit 0' TERM; ${litter}; : >ready; wait`)
    const id = start(provider)
    await appears('ready')
    expect(await kill(id)).toMatchObject({ status: 'killed', text: '' })
    expect(left()).toEqual([])
  })

  test('is stopped at its deadline', async () => {
    const { ask, left } = setUp('sleep 300', { timeoutMs: 100 })
    expect(await ask()).toMatchObject({ status: 'killed', detail: 'timed out after 100 ms' })
    expect(left()).toEqual([])
  })

  test.for([
    ['echo transcript; exit 0', '(exit code: 0)'],
    ['kill -KILL $$', '(signal: SIGKILL)'],
    ['echo "bad key $VENDOR_KEY" >&2; exit 1', '(exit code: 1): bad key [redacted]'],
  ])('fails without an answer: %s', async ([script, how]) => {
    expect(await setUp(script, { env: { VENDOR_KEY: 'open-sesame' } }).ask()).toMatchObject({
      status: 'failed',
      detail: `${name} ended without an answer ${how}`,
      text: '',
    })
  })

  test('has every credential that it was given masked in its answer and in its last words', async () => {
    const env = { NPM_TOKEN: 'made-up-1', HTTPS_PROXY: 'http://ada:made%2Dup-2@127.0.0.1:1', A_KEY: 'ollama' }
    const words = 'made-up-1 made-up-2'
    expect((await setUp(says(`${words} ollama`), { env }).ask()).text).toBe('[redacted] [redacted] ollama')
    expect((await setUp(`echo ${words} >&2`, { env }).ask()).detail).toMatch(/: \[redacted\] \[redacted\]$/)
  })

  test('gives the end of a long stderr', async () => {
    expect((await setUp('seq 200000 >&2; exit 1').ask()).detail).toMatch(/199999 200000$/)
  })

  test('fails with an empty answer', async () => {
    expect((await setUp(says('')).ask()).detail).toBe('the subagent gave an empty answer')
  })

  test('may print lines that are no events, and one that is huge', async () => {
    const noise = `printf '%s\\n' Welcome '' null '{"type":' '{"type":"new"}'; head -c 40000000 /dev/zero; echo`
    expect((await setUp(`${noise}; ${says('yes')}`).ask()).text).toBe('yes')
  })

  test.for([
    ['a byte at a time', 'dd bs=1 2>/dev/null'],
    ['with CRLF', `sed 's/$/\\r/'`],
    ['with no last newline', '{ printf %s "$(cat)"; }'],
  ])('may print its events %s', async ([, filter]) => {
    const answer = 'é 🌍 \u2028 two\nlines'
    expect((await setUp(`${says(answer)} | ${filter}`).ask()).text).toBe(answer)
  })

  test("gets the host's environment with the changes, and the depth that is left", async () => {
    const script = `echo "$ADDED \${HOME-removed} $XSTATE_JOBS_MAX_DEPTH" >seen; ${says('yes')}`
    const { ask, read } = setUp(script, { env: { ADDED: 'added', HOME: undefined } })
    await ask()
    expect(read('seen')).toBe('added removed 2\n')
  })

  test('gets a PATH on which a missing program is still ENOENT', async () => {
    const probe = `require('child_process').spawnSync('no-such-program').error.code`
    const { ask, read } = setUp(`${quote(process.execPath)} -p ${quote(probe)} >seen; ${says('yes')}`)
    await ask()
    expect(read('seen')).toBe('ENOENT\n')
  })

  test.for([{ name: '' }, { command: '' }, { timeoutMs: 0 }, { args: '--fast' }, { passEnv: ['A_KEY=b'] }])(
    'refuses %j',
    (wrong) => {
      expect(() => create(wrong)).toThrow(`invalid ${Object.keys(wrong)[0]}`)
    },
  )
})
