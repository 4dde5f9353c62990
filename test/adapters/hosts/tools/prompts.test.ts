import { expect, onTestFinished, test, vi } from 'vitest'
import { JobError } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { eventually, scratchDirectory } from '../../../support/processes.js'
import { gate, setUpTools } from './support.js'

const tty = true
const job_id = 'bash-1'

/** It quits when its stdin ends, as Tailwind's does. */
const watcher = (work) =>
  `node -e "process.stdin.on('end', () => process.exit()).resume(); ${work}; console.log('watching')"`

test('a job that is blocked reading its input is waiting for it, whatever it has printed', async () => {
  const { start, call } = setUpTools({ registry: { store: openSqliteStore(scratchDirectory()) } })
  const ids = [
    await start('read -p "Enter your name "', { tty }),
    await start('read -t 300', { tty }),
    await start('read </dev/tty', { tty, persist: true }),
    await start('cat | cat'),
    await start('echo one; read', { persist: true }),
    await start('while read -r _; do :; done < <(sleep 1.5); read'),
  ]
  const waits = await Promise.all(ids.map((id) => call('job_wait', { job_ids: [id] })))
  expect(waits.map(({ result }) => result)).toEqual(ids.map(() => 'waiting-for-input'))
  for (const id of ids) await call('job_kill', { job_id: id })
})

test('a job that is busy, reads another pipe or only listens for the end of stdin runs on undisturbed', async () => {
  const wake = vi.fn()
  const { start, call, say } = setUpTools({ wake })
  const watchers = [
    await start(watcher('setInterval(() => {}, 1000)')),
    await start(watcher("fs.watch('.')")),
    await start(watcher("fs.watch('.')"), { tty }),
    await start(watcher("net.createServer().listen(0, '127.0.0.1')")),
    await start('echo watching; sleep 300 & cat; kill $!'),
  ]
  expect(await say('job_wait', { job_ids: watchers, mode: 'all', pattern: 'watching' })).toMatch(/^matched/)
  const job_ids = [
    ...watchers,
    await start('printf "Running migrations: "; sleep 300', { tty }),
    await start('sleep 300 | cat'),
    await start('while read -r _; do :; done < <(sleep 300)'),
  ]
  const { result, text } = await call('job_wait', { job_ids, timeout_ms: 3500 })
  expect(result, text).toBe('timed-out')
  expect(text).not.toContain('waiting for input')
  expect(wake).not.toHaveBeenCalled()
})

test('a background command that comes to read its input wakes the owner, and job_input answers it', async () => {
  const wake = vi.fn()
  const { start, say, open } = setUpTools({ wake })
  await start(`echo begun; ${gate}; wc -c`)
  await say('job_output', { job_id, wait: true, pattern: 'begun' })
  open()
  await eventually(() => wake.mock.calls[0]?.[0]).toMatchObject({
    atPrompt: [{ id: job_id }],
    text: expect.stringMatching(/is waiting for input; .*stdin: false/),
  })
  expect(await say('job_input', { job_id, text: 'abc', close: true, pattern: '3' })).toMatch(/\n *3\n/)
})

test('stdin is empty in the foreground, with stdin: false, and where the shell cannot keep it open', async () => {
  const { say, finish } = setUpTools()
  const done = '(no new output)\n[status: completed, exit code: 0]'
  expect(await say('bash', { command: 'cat' })).toContain('exit code: 0')
  expect(await say('job_output', { job_id: await finish('cat', { stdin: false }) })).toBe(done)

  const remote = setUpTools({
    shell(options) {
      if (options.stdin) throw new JobError('unsupported', 'no stdin here')
      return shellJob(options)
    },
  })
  expect(await remote.say('job_output', { job_id: await remote.finish('cat') })).toBe(done)
  await expect(remote.start('cat', { stdin: true })).rejects.toThrow('no stdin here')
})

test('where the system cannot tell, a job is only said to be quiet, with its last line', async () => {
  const wake = vi.fn()
  const shell = (options) => {
    const job = shellJob(options)
    return { ...job, run: (stored) => ({ ...job.run(stored), pid: undefined }) }
  }
  const { start, say } = setUpTools({ wake, shell })
  await start('read -p "Password: "', { tty })
  await start('echo watching; cat')
  const now = performance.now.bind(performance)
  const hurried = vi.spyOn(performance, 'now')
  onTestFinished(() => hurried.mockRestore())
  const since = now()
  hurried.mockImplementation(() => since + 10 * (now() - since))
  await eventually(() => wake.mock.calls.length).toBe(1)
  hurried.mockRestore()
  const [batch] = wake.mock.calls[0]
  expect(batch.atPrompt).toBeUndefined()
  expect(batch.text).toMatch(/^background job bash-1 .* has been quiet for .*\n.*\n```\nPassword:\n```$/)
  expect(await say('job_wait', { job_ids: [job_id], timeout_ms: 20 })).not.toContain('waiting for input')
})

test.for([
  ['the system cannot tell', 'echo building; cat', false],
  ['it waits for a timer too', 'echo building; sleep 1000 & cat', true],
])(
  'a wait that times out says once that a quiet job has its stdin open, if %s',
  async ([, command, isSeen]) => {
    const shell = (options) => {
      const job = shellJob(options)
      return isSeen ? job : { ...job, run: (stored) => ({ ...job.run(stored), pid: undefined }) }
    }
    const { start, say } = setUpTools({ shell })
    await start(command)
    await say('job_wait', { job_ids: [job_id], pattern: 'building' })
    const wait = () => say('job_wait', { job_ids: [job_id], timeout_ms: 20 })
    const since = performance.now()
    const now = performance.now.bind(performance)
    const hurried = vi.spyOn(performance, 'now').mockImplementation(() => since + 20 * (now() - since))
    onTestFinished(() => hurried.mockRestore())
    await eventually(wait).toMatch(/\(bash-1 has been quiet for .*, and its stdin is open; .*stdin: false\)/)
    expect(await wait()).not.toContain('quiet')
  },
)
