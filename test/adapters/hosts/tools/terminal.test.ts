import { expect, test, vi } from 'vitest'
import { eventually, librarySeesProc, processesIn } from '../../../support/processes.js'
import { gate, setUpTools } from './support.js'

const tty = true
const job_id = 'bash-1'

/** Only Linux tells that a job waits for input. */
const onLinux = test.runIf(librarySeesProc)

onLinux('a command on a terminal answers at its prompt, and one call types and gets the reply', async () => {
  const { say, call, notices } = setUpTools()
  const command = 'read -rp "Name? " name; echo "hi $name"; read -rp "Sure? " _'
  await call('bash', { command, tty, run_in_background: true })
  await say('job_wait', { job_ids: [job_id], pattern: 'Name' })
  await say('job_output', { job_id })
  expect(await say('job_input', { job_id, text: 'Ada\n', pattern: 'never' })).toBe(
    'sent 4 bytes to job bash-1\nAda\nhi Ada\nSure? \n' +
      '(it is waiting for input, and no line has matched)\n[status: running]',
  )
  expect(await call('job_input', { job_id, keys: ['Enter'], pattern: 'never' })).toMatchObject({
    result: 'finished',
  })
  expect(notices.take()).toBeUndefined()
})

test('a prompt does not hide a match that has yet to settle, in a program that redraws', async () => {
  const { call, start } = setUpTools()
  const job_id = await start(
    `printf '\\033[?25l'; read -p 'Name? ' name; echo "hi $name"; read -p 'Sure? '`,
    { tty },
  )
  expect((await call('job_wait', { job_id, pattern: 'Name' })).result).toBe('matched')
  expect((await call('job_input', { job_id, text: 'Ada\n', pattern: 'hi Ada' })).result).toBe('matched')
})

test('a reply does not repeat the long output that a wait has quoted, and says where that is', async () => {
  const { say, start } = setUpTools()
  const job_id = await start(`seq 1000 1400; read -p 'Name? ' name; echo "hi $name"`, { tty })
  expect(await say('job_wait', { job_id, pattern: 'Name' })).toContain('1400')
  const reply = await say('job_input', { job_id, text: 'Ada\n', pattern: 'hi Ada' })
  expect(reply).toMatch(/job_output with offset 0 has it\)\nAda\nhi Ada\n/)
  expect(reply).not.toContain('1400')
})

onLinux('bash with tty gives the ending of a quick command, and the prompt of one that asks', async () => {
  const { say } = setUpTools()
  expect(await say('bash', { command: 'test -t 0 && echo yes', tty })).toBe(
    'yes\n[status: completed, exit code: 0]',
  )
  expect(await say('bash', { command: 'read -p "Name: "', tty })).toBe(
    'started background job bash-2 (waiting for input; job_input types into it)\nName: \n[status: running]',
  )
})

test('an aborted call stops its terminal job', async () => {
  const { call, pid, ended } = setUpTools()
  const abort = new AbortController()
  const calling = call(
    'bash',
    { command: 'echo $$ > pid; while :; do echo .; sleep 0.1; done', tty },
    abort.signal,
  )
  await pid()
  abort.abort(new Error('no'))
  await expect(calling).rejects.toThrow('no')
  expect((await ended(job_id)).snapshot.status).toBe('killed')
})

test('the echo of what was typed is not the reply', async () => {
  const { call, start } = setUpTools()
  await start('read -r line; sleep 1; eval "$line"; sleep 300', { tty })
  const reply = await call('job_input', { job_id, text: 'echo done\n', pattern: 'done' })
  expect(reply).toMatchObject({ result: 'matched', output: 'echo done\ndone\n' })
})

test('a reply that ends in what was typed is not taken for its echo', async () => {
  const { call, say, start } = setUpTools()
  await start('read -rp "Name? " name; echo "hi $name"; sleep 300', { tty })
  await say('job_wait', { job_ids: [job_id], pattern: 'Name' })
  expect(await call('job_input', { job_id, text: 'Ada\n', pattern: 'hi Ada' })).toMatchObject({
    result: 'matched',
  })
})

test.for([
  ['a\n\tb\n', true, '^[[200~a^M\tb^[[201~^M'],
  ['a\r\nb', true, '^[[200~a^Mb^[[201~'],
  ['a\n', true, 'a^M'],
  ['a\nb\u001b', true, 'a\nb^['],
  ['a\nb\n', false, 'a\nb\n'],
])('%j, where brackets round a paste are asked for: %s, arrives as %j', async ([text, asks, arrives]) => {
  const { say, start, ended } = setUpTools()
  const modes = asks ? String.raw`\033[?2004h` : String.raw`\033[?2004h\033[?2004l`
  await start(
    `stty raw -echo opost; printf '${modes}ready\\n'; perl -e '$/ = "."; print scalar <STDIN>' | cat -v`,
    { tty },
  )
  await say('job_wait', { job_ids: [job_id], pattern: 'ready' })
  await say('job_input', { job_id, text, keys: ['.'] })
  await ended(job_id)
  expect(await say('job_output', { job_id })).toContain(`ready\n${arrives}.\n`)
})

test('keys go by their names, and the arrows in the form that the program has asked for', async () => {
  const { say, start, ended } = setUpTools()
  const show = (count) => `echo ready; head -c ${count} | cat -v; echo`
  await start(`stty raw -echo opost; ${show(7)}; printf '\\033[?1h'; ${show(6)}`, { tty })
  await say('job_wait', { job_ids: [job_id], pattern: 'ready' })
  await expect(say('job_input', { job_id, keys: ['up', 'hyper'] })).rejects.toThrow('unknown key hyper')
  await say('job_input', { job_id, text: 'a', keys: ['ArrowUp', 'esc', 'Ctrl+D', 'enter'], pattern: 'ready' })
  await say('job_input', { job_id, text: '\u001b[B', keys: 'left' })
  await ended(job_id)
  expect(await say('job_output', { job_id, offset: 0 })).toMatch(
    /^ready\na\^\[\[A\^\[\^D\^M\nready\n\^\[OB\^\[OD\n/,
  )
})

test.for(['\u0003', '\\u0003', '^C'])('%j interrupts a command that has no input', async (text) => {
  const { say, start, pid, ended } = setUpTools()
  await start('echo $$ > pid; exec sleep 300')
  await pid()
  expect(await say('job_input', { job_id, text })).toBe('sent 1 byte to job bash-1 (Ctrl-C)')
  expect((await ended(job_id)).snapshot.detail).toBe('interrupted with Ctrl-C')
})

test('Ctrl-D ends the input of a pipe', async () => {
  const { say, start, ended } = setUpTools()
  await start('cat', { stdin: true })
  await say('job_input', { job_id, text: 'a', keys: ['enter', 'ctrl-d'] })
  await ended(job_id)
  expect(await say('job_output', { job_id })).toBe('a\n[status: completed, exit code: 0]')
})

test('the screen is what a person would see, and is refused where there is no terminal', async () => {
  const { say, finish } = setUpTools()
  await finish(String.raw`seq 100; printf '\033[2J\033[2;3H\033[31mwrong\033[5Dright\033[1;1Htop'`, { tty })
  expect(await say('job_output', { job_id, screen: true })).toBe(
    'top\n  right\n(the cursor is at row 1, column 4)\n[status: completed, exit code: 0]',
  )
  await expect(say('job_output', { job_id: await finish('true'), screen: true })).rejects.toThrow(
    'has no terminal',
  )
})

onLinux('a prompt cuts one wait short, and later waits name it as they time out', async () => {
  const { say, start, notices } = setUpTools()
  await start('printf "Go on? (y/n) "; read -r _', { stdin: true })
  const note = '(bash-1 is waiting for input; job_input types into it'
  const answer = await say('job_wait', { job_ids: [job_id] })
  expect(answer).toContain(`waiting for input: bash-1\n${note}`)
  expect(answer).toContain('Go on? (y/n)')
  const again = await say('job_wait', { job_ids: [job_id], timeout_ms: 2500 })
  expect(again).toMatch(/^timed out/)
  expect(again).toContain(note)
  expect(notices.take()).toBeUndefined()
})

onLinux(
  'a prompt wakes the owner once, and again only after an answer. One that was seen, or cannot be one, does not',
  async () => {
    const wake = vi.fn()
    const { say, start } = setUpTools({ wake })
    await say('job_wait', { job_ids: [await start('read -p "Seen: "', { tty })], pattern: 'Seen' })
    await start('printf "No input: "; sleep 300')
    const asking = await start('read -sp "Password: "; echo; read -p "Again: "', { tty })
    await eventually(() => wake.mock.calls.length).toBe(1)
    await say('job_input', { job_id: asking, text: 'x\n' })
    await eventually(() => wake.mock.calls.length).toBe(2)
    expect(wake.mock.calls.map(([batch]) => batch)).toMatchObject(
      ['Password:', 'Again:'].map((prompt) => ({
        jobs: [],
        atPrompt: [{ id: asking }],
        text: expect.stringMatching(
          new RegExp(`^background job bash-3 .* is waiting for input[^]*${prompt}\n\`{3}$`),
        ),
      })),
    )
  },
)

test('what a foreground command leaves running is a job that its answer names, and the owner cleans up', async () => {
  const { say, open, owner, cwd } = setUpTools()
  expect(await say('bash', { command: `(${gate}; echo up; exec sleep 300) & echo started` })).toMatch(
    /^started\n\[status: completed, exit code: 0; left .* running as job bash-1\]$/,
  )
  open()
  expect(await say('job_wait', { job_ids: [job_id], pattern: 'up' })).toMatch(/^matched in bash-1/)
  await owner.dispose()
  expect(processesIn(cwd)).toEqual([])
})

test('env sets variables, and is no way to a credential', async ({ onTestFinished }) => {
  vi.stubEnv('DEMO_TOKEN', 'of-the-host')
  onTestFinished(() => void vi.unstubAllEnvs())
  const { say } = setUpTools({ env: { A: 'host', B: 'host' } })
  const command = 'echo "$A $B $COPY [$(printenv DEMO_TOKEN)]"'
  expect(await say('bash', { command, env: { A: 1, COPY: '$DEMO_TOKEN' } })).toMatch(
    /^1 host \$DEMO_TOKEN \[\]\n\[status/,
  )
  expect(await say('bash', { command, env: ['DEMO_TOKEN=own'] })).toMatch(/^host host {2}\[own\]\n\[status/)
  await expect(say('bash', { command, env: { DEMO_TOKEN: null } })).rejects.toThrow('invalid env.DEMO_TOKEN')
  await expect(say('bash', { command, env: { PATH: 'bin:$PATH' } })).rejects.toThrow('PATH refers to itself')
})
