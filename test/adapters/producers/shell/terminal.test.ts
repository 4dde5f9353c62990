import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { ProcessHost } from '../../../../adapters/process/process-host.js'
import { shellJobOn } from '../../../../adapters/producers/shell/shell-job.js'
import {
  allPids,
  statOf,
  descriptorsOf,
  eventually,
  hasProc,
  isAlive,
  librarySeesProc,
  patienceMs,
  processesIn,
  scratchDirectory,
} from '../../../support/processes.js'
import { setUpState } from './persistent-support.js'
import { endlessGraceMs, readyHost, setUpShell, sleeper, stall } from './support.js'

const tty = true

test('a command has a terminal of the given size, which a host can see, read raw and type on', async () => {
  const { jobs, start, printed, settled } = setUpShell()
  const terminal = { columns: 50, rows: 9 }
  const id = start('stty size >/dev/tty; read -r word; tput bold; echo "$word" >&2; exit 3', {
    tty: terminal,
  })
  await printed(id, '^9 50')
  expect(jobs.takesInput(id)).toBe(true)
  jobs.input(id, 'hi\r')
  expect(await settled(id)).toMatchObject({ terminal, detail: 'exit code: 3', text: '9 50\nhi\nhi\n' })
  expect(Buffer.from(jobs.peekBytes(id).bytes).toString()).toBe('9 50\r\nhi\r\n\x1b[1mhi\r\n')
  expect(jobs.takesInput(id)).toBe(false)
})

test('a size that no terminal has is refused', () => {
  expect(() => shellJob({ command: 'true', tty: { columns: 0, rows: 5 } })).toThrow(/^invalid tty/)
})

test('the end of the output is not lost, though the host is busy as the command exits', async () => {
  const { start, settled } = setUpShell()
  const ids = Array.from({ length: 8 }, () => start('seq 3000', { tty }))
  stall(300)
  for (const id of ids) expect((await settled(id)).text).toMatch(/\n2999\n3000\n$/)
})

test.runIf(hasProc)('neither the host nor a later command holds the terminal', async () => {
  const { startReady, run } = setUpShell()
  const terminals = () => descriptorsOf().filter(({ target }) => target.startsWith('/dev/pt'))
  const before = terminals()
  await startReady(sleeper, { tty })
  expect(terminals()).toEqual(before)
  expect((await run('ls -l /proc/self/fd')).text).not.toContain('/dev/pt')
})

test('a stop does not hang up on a clean-up whose shell has already gone', async () => {
  const { startReady, kill, left } = setUpShell()
  const child = `bash -c 'trap "sleep 0.2; echo tidied; exit" TERM; echo ready; sleep 300 & wait'`
  const id = await startReady(`${child}; echo never`, { tty, graceMs: endlessGraceMs })
  expect(await kill(id, 'enough')).toMatchObject({
    status: 'killed',
    detail: 'enough',
    text: 'ready\ntidied\n',
  })
  expect(left()).toEqual([])
})

test.runIf(hasProc).for(['tty', 'stdin'])(
  "the host's SIGKILL leaves nothing of a job with %s, and does not end its input",
  async (option) => {
    const cwd = scratchDirectory()
    const command = `trap '' TERM HUP; setsid sleep 300 & echo ready; read -r _; touch went-on`
    const body = `await ready(start(${JSON.stringify(command)}, { ${option}: true })); console.log('ready')`
    const host = await readyHost(cwd, body)
    const helpers = childrenOf(host.child.pid).flatMap((pid) => [pid, ...childrenOf(pid)])
    host.child.kill('SIGKILL')
    await eventually(() => [...processesIn(cwd), ...helpers.filter(isAlive)]).toEqual([])
    expect(existsSync(join(cwd, 'went-on'))).toBe(false)
  },
)

test.for([
  [{ tty }, { status: 'completed', detail: 'exit code: 130' }],
  [{ stdin: true }, { status: 'killed', detail: 'interrupted with Ctrl-C' }],
  [{}, { status: 'killed', detail: 'interrupted with Ctrl-C' }],
])('Ctrl-C interrupts a command with %j', async ([options, ending]) => {
  const { jobs, startReady, settled } = setUpShell()
  const id = await startReady(`${sleeper}; echo never`, options)
  jobs.input(id, '\u0003')
  expect(await settled(id)).toMatchObject({ ...ending, text: expect.not.stringContaining('never') })
})

test('what is typed before and after Ctrl-C arrives, on a terminal that has been quiet', async () => {
  const { jobs, startReady, printed, settled } = setUpShell()
  const command = `trap 'echo interrupted' INT; echo ready; read -r a; ${sleeper.replace('ready', 'asleep')}; read -r b; echo "$a, $b"`
  const id = await startReady(command, { tty })
  jobs.input(id, 'one\r')
  await printed(id, 'asleep')
  jobs.input(id, '\u0003')
  await printed(id, 'interrupted')
  jobs.input(id, 'two\r')
  expect((await settled(id)).text).toContain('one, two\n')
})

test('Ctrl-C that comes with the start is not lost', async () => {
  const { jobs, start, settled } = setUpShell()
  const id = start('sleep 300', { tty })
  jobs.input(id, '\u0003')
  expect((await settled(id)).detail).toMatch(/^(exit code: 130|interrupted with Ctrl-C)$/)
})

test('Ctrl-C gets past more unread input than the terminal holds, and what is typed next is kept', async () => {
  const { jobs, startReady, settled } = setUpShell()
  const id = await startReady(`stty -echo; trap 'read -r next; echo "got $next"' INT; ${sleeper}`, { tty })
  jobs.input(id, 'unread\n'.repeat(50_000))
  jobs.input(id, '\u0003')
  jobs.input(id, 'later\n')
  expect((await settled(id)).text).toBe('ready\ngot later\n')
})

test('without /proc a command has its terminal too, and nothing outlives it', async () => {
  const host = new ProcessHost({ procRoot: '/nonexistent' })
  const { run, left } = setUpShell({ declare: (options) => shellJobOn(host, options) })
  const { text } = await run(`trap '' HUP; sleep 300 & echo hi >/dev/tty`, { tty })
  expect([text, left()]).toEqual(['hi\n', []])
})

test('Ctrl-Z does not leave a command suspended with nobody to resume it', async () => {
  const { jobs, startReady, printed, settled } = setUpShell()
  const id = await startReady('echo ready; read -r word; exit $word', { tty })
  jobs.input(id, '\u001a')
  await printed(id, '\\^Z')
  jobs.input(id, '4\n')
  expect((await settled(id)).detail).toBe('exit code: 4')
})

test('a line that the terminal would cut is refused, even in pieces, and any amount of shorter lines arrives', async () => {
  const { jobs, startReady, settled } = setUpShell()
  const id = await startReady('stty -echo; echo ready; wc -c', { tty })
  expect(() => jobs.input(id, `${'é'.repeat(2500)}\n`)).toThrow(
    /would cut a line of 5000 bytes.*nothing was sent/,
  )
  jobs.input(id, `${'x'.repeat(999)}\n`.repeat(300) + 'x'.repeat(1000))
  expect(() => jobs.input(id, 'x'.repeat(3500))).toThrow(/would cut a line of 4500 bytes/)
  jobs.input(id, '', undefined, { close: true })
  expect((await settled(id)).text).toMatch(/^ready\n *301000\n$/)
})

test('a program that reads keys takes a line of any length', async () => {
  const { jobs, startReady, settled } = setUpShell()
  const id = await startReady('stty -echo -icanon; echo ready; head -n 1 | wc -c', { tty })
  jobs.input(id, `${'x'.repeat(20_000)}\n`)
  expect((await settled(id)).text).toMatch(/^ready\n *20001\n$/)
})

test('the terminal answers a program that asks where the cursor is', async () => {
  const { run } = setUpShell()
  const { text } = await run(
    `stty -echo; printf 'a\\nbc\\033[6n'; read -rd R place; echo " at \${place#??}"`,
    { tty },
  )
  expect(text).toBe('a\nbc at 2;3\n')
})

// The likeness of a Mac cannot open a socket as /dev/stdin, which a Mac can.
test.skipIf(hasProc && !librarySeesProc)('/dev/stdin opens, even after the input has ended', async () => {
  const { jobs, start, settled } = setUpShell()
  const id = start('cat /dev/stdin; cat /dev/stdin; echo end', { stdin: true })
  jobs.input(id, 'typed\n', undefined, { close: true })
  expect((await settled(id)).text).toBe('typed\nend\n')
})

test.for(['tty', 'stdin'])(
  'a persistent command with %s takes input from one host after another',
  async (option) => {
    const { afterHost, open, allGone } = setUpState()
    const command = `trap 'echo interrupted' INT; read -r a; echo ready; read -r b; ${sleeper.replace('ready', 'asleep')}; echo "$a $b $(cat)"`
    await afterHost(`const id = start(${JSON.stringify(command)}, { ${option}: true })
    jobs.input(id, 'one\\n', owner); await ready(id); jobs.input(id, 'tw', owner); die()`)
    const { jobs, owner, printed, settled } = open()
    expect(jobs.get('bash-1', owner).terminal).toEqual(
      option === 'tty' ? { columns: 120, rows: 40 } : undefined,
    )
    if (option === 'tty')
      expect(() => jobs.input('bash-1', 'x'.repeat(4094), owner)).toThrow(/a line of 4096/)
    jobs.input('bash-1', 'o\n', owner)
    await printed('bash-1', 'asleep')
    jobs.input('bash-1', '\u0003', owner)
    await printed('bash-1', 'interrupted')
    jobs.input('bash-1', 'three', owner, { close: true })
    expect(await settled()).toMatchObject({
      detail: 'exit code: 0',
      text: expect.stringContaining('one two three\n'),
    })
    await allGone()
  },
)

test('a persistent command bounds unread input as any other does, and Ctrl-C gets past it', async () => {
  const { open, allGone } = setUpState()
  const mebibyte = 'x'.repeat(2 ** 20)
  const first = open()
  const id = first.start(sleeper, { stdin: true })
  await first.printed(id, 'ready')
  for (let sent = 0; sent < 4; sent++) {
    first.jobs.input(id, mebibyte, first.owner)
    await sleep(50)
  }
  expect(() => first.jobs.input(id, mebibyte, first.owner)).toThrow(/more than 4 MiB/)
  first.jobs.input(id, '\u0003', first.owner)
  expect(await first.settled(id)).toMatchObject({ status: 'killed', detail: 'interrupted with Ctrl-C' })
  await allGone()
})

test('a persistent command that reads its input takes any amount', async () => {
  const { jobs, owner, start, printed, settled } = setUpState().open()
  const id = start('for n in 1 2 3; do head -c 3000000 >/dev/null; echo "took $n"; done', { stdin: true })
  for (const n of [1, 2, 3]) {
    await vi.waitFor(() => jobs.input(id, 'x'.repeat(3e6), owner), patienceMs)
    await printed(id, `took ${n}`)
  }
  expect((await settled(id)).detail).toBe('exit code: 0')
})

function childrenOf(parent) {
  return allPids().filter((pid) => statOf(pid)?.parent === parent)
}
