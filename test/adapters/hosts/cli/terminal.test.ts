import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { awaitFile, eventually, processesIn, quote, scratchDirectory } from '../../../support/processes.js'
import { address, viewerAt } from '../inspector/viewer.js'
import { bin } from './cli.js'

const ctrlC = '\x03'

// The flags of `script` are those of util-linux.
describe.runIf(process.platform === 'linux')('in a terminal', () => {
  test('a row for each live job follows the output, and only the plain lines are left at the end', async () => {
    const commands = [`echo one; printf 50%%; ${awaitFile('a')}`, awaitFile('b'), 'echo three']
    const run = inTerminal(['-c', '2', ...commands])
    await eventually(run.screen).toMatch(
      /bash-1 \| one\n[^]*── 2 running, 1 waiting\nbash-1 running \d+s {2}50%\nbash-2 running \d+s {2}until [^\n]*$/,
    )
    run.touch('a')
    await eventually(run.screen).toMatch(/bash-3 completed.*\n── 1 running\nbash-2 running[^\n]*$/)
    run.touch('b')

    expect(await run.exitCode).toBe(0)
    expect(run.screen().split('\n').sort()).toEqual(
      [
        ...commands.map((command, index) => `bash-${index + 1} started: ${command}`),
        ...[1, 2, 3].map((number) => `bash-${number} completed (exit code: 0)`),
        'bash-1 | one',
        'bash-1 | 50%',
        'bash-3 | three',
        'summary: 3 succeeded',
      ].sort(),
    )
  })

  test('the rows take at most half of the screen, and are clipped to its width', async () => {
    const run = inTerminal(Array(4).fill(awaitFile('go')), { size: 'rows 6 cols 30' })
    await eventually(run.screen).toMatch(/\n── 4 running, 2 not shown\nbash-1 .{22}…\nbash-2 .{22}…$/)
    run.touch('go')
    expect(await run.exitCode).toBe(0)
  })

  test("colours survive, stay within their job's lines, and bring no other sequence along", async () => {
    const lines = String.raw`\e[31mred\nstill\e[m\e[K plain\n\e[2J\e[32mmoved\e[0m\n`
    const run = inTerminal([`printf '${lines}'; echo "no colour: $NO_COLOR"`])
    await run.exitCode
    expect(run.raw().match(/(?<=bash-1 \| ).*/g)).toEqual([
      '\x1b[31mred\x1b[0m',
      '\x1b[31mstill\x1b[m plain',
      'moved',
      'no colour: ',
    ])
  })

  test('TERM=dumb gets no escape sequence', async () => {
    const run = inTerminal(['echo hi'], { term: 'dumb' })
    await run.exitCode
    expect(run.raw()).toBe(
      'bash-1 started: echo hi\r\nbash-1 | hi\r\nbash-1 completed (exit code: 0)\r\nsummary: 1 succeeded\r\n',
    )
  })

  test.each([[[]], [['--json']]])(
    "--inspect %j stays open after the last job until Ctrl-C, then gives the commands' exit code",
    async (flags) => {
      const run = inTerminal(['--inspect', ...flags, 'echo hi; exit 3'])
      await eventually(run.screen).toMatch(/stays open until Ctrl-C$/)
      const viewer = viewerAt(address.exec(run.screen())[0])
      const [job] = await viewer.list()
      expect(job.status).toBe('completed')
      expect((await viewer.output(job.key)).text).toBe('hi\n')
      run.type(ctrlC)
      expect(await run.exitCode).toBe(3)
    },
  )

  test('with --inspect, one Ctrl-C while a job runs stops it and exits', async () => {
    const run = inTerminal(['--inspect', awaitFile('never')])
    await eventually(run.screen).toMatch(/1 running/)
    run.type(ctrlC)
    expect(await run.exitCode).toBe(130)
    expect(run.screen()).toMatch(/bash-1 killed[^\n]*$/)
    await eventually(() => processesIn(run.directory)).toEqual([])
  })

  test('a run that stays open ends when its terminal goes', async () => {
    const run = inTerminal(['--inspect', 'true'])
    await eventually(run.screen).toMatch(/stays open/)
    run.hangUp()
    await eventually(() => processesIn(run.directory)).toEqual([])
  })
})

function inTerminal(args, { size = 'rows 24 cols 120', term = 'xterm' } = {}) {
  const directory = scratchDirectory()
  const command = `stty ${size}; exec ${[process.execPath, bin, 'run', ...args].map(quote).join(' ')}`
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], {
    cwd: directory,
    env: { PATH: process.env.PATH, TERM: term },
  })
  let raw = ''
  child.stdout.setEncoding('utf8').on('data', (chunk) => (raw += chunk))
  return {
    directory,
    raw: () => raw,
    screen: () => render(raw),
    type: (keys) => child.stdin.write(keys),
    touch: (name) => writeFileSync(join(directory, name), ''),
    hangUp: () => child.kill('SIGKILL'),
    exitCode: once(child, 'close').then(([exitCode]) => exitCode),
  }
}

/** What a terminal that never wraps would show. It knows cursor-up and erase-below, and skips other sequences. */
function render(raw) {
  const lines = ['']
  let [row, column] = [0, 0]
  // oxlint-disable-next-line no-control-regex
  for (const [text, count, command] of raw.matchAll(/\x1b\[([?\d]*)([a-zA-Z])|[^]/g)) {
    if (command === 'A') row -= Number(count)
    else if (command === 'J') lines.splice(row, Infinity, lines[row].slice(0, column))
    else if (text === '\r') column = 0
    else if (text === '\n') lines[++row] ??= ''
    else if (!command) lines[row] = lines[row].slice(0, column) + text + lines[row].slice(++column)
  }
  return lines.join('\n').trimEnd()
}
