import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { awaitFile, canSandbox } from '../../../support/processes.js'
import { setUpState } from './persistent-support.js'

const args = ['', 'a b', `it's "$HOME"`, '$(touch x); `id`', '*', '-n', 'a\r\nb\r\n', '\\', '${V0}', 'é😀']
const ways = [
  {},
  { tty: true },
  { stdin: true },
  { persist: true },
  ...(canSandbox ? [{ sandbox: 'workspace-write' }] : []),
]

function setUp(way) {
  const { cwd, open } = setUpState()
  const { start, settled } = open()
  return { cwd, run: (options) => settled(start(undefined, { persist: false, ...way, ...options })) }
}

describe.for(ways)('a program with %j', (way) => {
  test('gets each argument as it is, whatever its own name', async () => {
    const { cwd, run } = setUp(way)
    const source = `#!${process.execPath}\nconsole.log(JSON.stringify(process.argv.slice(2)))`
    writeFileSync(join(cwd, '-a=b c'), source, { mode: 0o755 })
    const { text } = await run({ file: '-a=b c', args, env: { PATH: cwd } })
    expect(JSON.parse(text)).toEqual(args)
  })

  test('could not start if it is missing or not executable, unlike one that exits with 127', async () => {
    const { cwd, run } = setUp(way)
    writeFileSync(join(cwd, 'notes'), '')
    const endings = await Promise.all([
      run({ file: 'echo hi' }),
      run({ file: './notes' }),
      run({ file: 'sh', args: ['-c', 'exit 127'] }),
    ])
    expect(endings).toMatchObject([
      { status: 'failed', detail: expect.stringMatching(/^could not start: .*"echo hi" was not found/) },
      { status: 'failed', detail: 'could not start: the program "./notes" is not executable' },
      { status: 'completed', data: { exitCode: 127 } },
    ])
  })
})

test('a label reads as the command that a person would type, and holds no credential', () => {
  const env = { API_TOKEN: "open'sesame-1234" }
  const { label } = shellJob({ file: 'git', args: ['commit', '-m', "it's done", '', env.API_TOKEN], env })
  expect(label).toBe(`git commit -m 'it'\\''s done' '' '[redacted]'`)
})

test.for([
  [{ command: 'ls', file: 'ls' }, 'invalid file: it cannot go with command'],
  [{ command: 'ls', args: [] }, 'invalid args: they go with file'],
  [{}, 'invalid command: expected a string, or else file and args'],
  [{ file: 'ls', args: '-l' }, 'invalid args: expected an array'],
  [{ file: 'ls', args: ['\0'] }, 'NUL'],
  [{ file: 'ls', captureStdout: true, tty: true }, 'invalid captureStdout: it cannot go with tty'],
])('%j is refused', ([options, message]) => {
  expect(() => shellJob(options)).toThrow(message)
})

describe.for(ways.filter(({ tty }) => !tty))('captured stdout with %j', (way) => {
  const capturing = { ...way, captureStdout: true }

  test('is alone, whole and masked, and the log has both streams', async () => {
    const { data, text } = await setUp(capturing).run({
      command: 'printf open-ses; echo warned $KEY >&2; printf "ame-1234\\r\\n"; seq 50000',
      env: { KEY: 'open-sesame-1234' },
      maskEnv: ['KEY'],
    })
    const numbers = Array.from({ length: 50_000 }, (_, index) => `${index + 1}\n`).join('')
    expect(data).toEqual({ exitCode: 0, stdout: `[redacted]\r\n${numbers}` })
    expect(text).toContain('warned [redacted]')
    expect(text).toContain('\n50000\n')
  })

  test('fails the job once it is over its bound', async () => {
    const { run } = setUp(capturing)
    const [fits, over, endless] = await Promise.all([
      run({ command: 'printf 1234', maxStdoutBytes: 4 }),
      run({ command: 'printf 12345', maxStdoutBytes: 4 }),
      run({ file: 'yes' }),
    ])
    expect([fits.data.stdout, over.data.stdout]).toEqual(['1234', undefined])
    expect([over, endless]).toMatchObject([
      { status: 'failed', detail: expect.stringContaining('over maxStdoutBytes (4)') },
      { status: 'failed', detail: expect.stringContaining('over maxStdoutBytes (1048576)') },
    ])
  })

  test('is given by a command that leaves something running', async () => {
    const { data } = await setUp(capturing).run({ command: 'sleep 300 & echo up', adoptLeftovers: true })
    expect(data).toEqual({ exitCode: 0, stdout: 'up\n', leftoverJobId: 'bash-2' })
  })
})

test('captured stdout is whole after its host has died, and after another restart', async () => {
  const { afterHost, touch, open } = setUpState()
  const command = `echo ready; ${awaitFile('go')}; echo no >&2; echo after`
  await afterHost(`await ready(start('${command}', { captureStdout: true })); die()`)
  touch('go')
  await afterHost(`await jobs.wait('bash-1', 60_000, owner); die()`)
  expect((await open().settled()).data).toEqual({ exitCode: 0, stdout: 'ready\nafter\n' })
})
