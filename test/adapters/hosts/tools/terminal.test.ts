import { expect, test, vi } from 'vitest'
import { promptIn } from '../../../../adapters/hosts/tools/prompt-shapes.js'
import { eventually, processesIn } from '../../../support/processes.js'
import { gate, setUpTools } from './support.js'

const tty = true
const job_id = 'bash-1'

test('all the schemas together are under 6 kB', () => {
  const sent = Object.entries(setUpTools().tools).map(([name, { description, jsonSchema }]) => ({
    name,
    description,
    inputSchema: jsonSchema,
  }))
  expect(Buffer.byteLength(JSON.stringify(sent))).toBeLessThan(6000)
})

test('a command on a terminal answers at its prompt, and one call types and gets the reply', async () => {
  const { say, call, notices } = setUpTools()
  const command = 'read -rp "Name? " name; echo "hi $name"; read -rp "Sure? " _'
  await call('bash', { command, tty, run_in_background: true })
  await say('job_wait', { job_ids: [job_id], pattern: 'Name' })
  await say('job_output', { job_id })
  expect(await say('job_input', { job_id, text: 'Ada\n', pattern: 'never' })).toBe(
    'sent 4 bytes to job bash-1\nAda\nhi Ada\nSure? \n' +
      '(it has gone quiet at what looks like a prompt before a line matched)\n[status: running]',
  )
  expect(await call('job_input', { job_id, keys: ['Enter'], pattern: 'never' })).toMatchObject({
    result: 'finished',
  })
  expect(notices.take()).toBeUndefined()
})

test('bash with tty gives the ending of a quick command, and the prompt of one that asks', async () => {
  const { say } = setUpTools()
  expect(await say('bash', { command: 'test -t 0 && echo yes', tty })).toBe(
    'yes\n[status: completed, exit code: 0]',
  )
  expect(await say('bash', { command: 'read -p "Name: "', tty })).toBe(
    'started background job bash-2 (at what looks like a prompt; job_input types into it)\nName: \n[status: running]',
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

test('a prompt cuts one wait short, and later waits name it as they time out', async () => {
  const { say, start, notices } = setUpTools()
  await start('printf "Go on? (y/n) "; read -r _', { stdin: true })
  const note = '(bash-1 has gone quiet at what looks like a prompt: "Go on? (y/n)"; job_input types into it)'
  expect(await say('job_wait', { job_ids: [job_id] })).toContain(
    `waiting for input, it seems: bash-1\n${note}`,
  )
  const again = await say('job_wait', { job_ids: [job_id], timeout_ms: 2500 })
  expect(again).toMatch(/^timed out/)
  expect(again).toContain(note)
  expect(notices.take()).toBeUndefined()
})

test('a prompt wakes the owner once, and again only after an answer. One that was seen, or cannot be one, does not', async () => {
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
        new RegExp(`^background job bash-3 .* seems to be waiting for input[^]*${prompt}\n\`{3}$`),
      ),
    })),
  )
})

test.for([
  '>>> ',
  '... ',
  '(Pdb) ',
  'me@box:~$ ',
  'package name: (demo) ',
  '(1/2) Stage this hunk [y,n,q,a,d,e,?]? ',
  'Ok to proceed? (y) ',
  'Overwrite? [y/N]\n',
  'Press any key to continue',
  '? Pick one\n❯ React\n  Vue',
  'Waiting for file changes...\n  press h to show help, press q to quit\n',
])('%j looks like a prompt', (text) => expect(promptIn(`earlier\n${text}`)).toBeDefined())

test.for([
  '',
  'Compiling...',
  'Downloading 45%',
  'Building [3/10]',
  'Steps:\n',
  'Press CTRL+C to quit\n',
  'Name? Ada\n',
])('%j does not', (text) => expect(promptIn(`earlier\n${text}`)).toBeUndefined())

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
    /^1 host \$DEMO_TOKEN \[\]\n\(withheld/,
  )
  expect(await say('bash', { command, env: ['DEMO_TOKEN=own'] })).toMatch(/^host host {2}\[own\]\n\[status/)
  await expect(say('bash', { command, env: { DEMO_TOKEN: null } })).rejects.toThrow('invalid env.DEMO_TOKEN')
  await expect(say('bash', { command, env: { PATH: 'bin:$PATH' } })).rejects.toThrow('PATH refers to itself')
})
