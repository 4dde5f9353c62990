import { execFileSync } from 'node:child_process'
import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { files, projectInstructions } from 'xstate-jobs/agent'
import { scratchDirectory } from '../../../support/processes.js'
import { call } from './model.js'
import { quiet, startAgent, systemOf } from './support.js'

const read = (path, more = {}) => call('read', { path, ...more })
const write = (path, content) => call('write', { path, content })
const edit = (path, old_string, new_string, more = {}) =>
  call('edit', { path, old_string, new_string, ...more })
const having = (...parts) => parts.map((part) => expect.stringContaining(part))

function folderWith(contents) {
  const folder = scratchDirectory()
  for (const [path, content] of Object.entries(contents)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content as string)
  }
  return folder
}

function stubEnv(name, value) {
  vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

/** `run` has the model make its calls in one reply, and gives their results. */
async function agentWith(contents, more = {}) {
  const cwd = folderWith(contents)
  const replies = []
  const options = { ...quiet, cwd, plugins: [files], policy: { write: 'allow', edit: 'allow' }, ...more }
  const { say, requests } = await startAgent(() => replies.shift() ?? 'ok', options)
  return {
    at: (path) => join(cwd, path),
    textOf: (path) => readFileSync(join(cwd, path), 'utf8'),
    replies,
    requests,
    run: async (...calls) => {
      replies.unshift(calls)
      await say('Go')
      return requests.at(-1).results.slice(-calls.length)
    },
  }
}

test('read gives numbered lines a page at a time, and says how to go on', async () => {
  const contents = { a: '\uFEFFone\r\ntwo\r\nthree', empty: '', long: `${'x'.repeat(2000)}\nend\n` }
  const { run } = await agentWith(contents, { outputLimitBytes: 1000 })
  const familiar = call('read', { file_path: 'a', offset: '2', limit: 1 })
  expect(await run(read('a'), familiar, read('empty'), read('long'), read('a', { start_line: 4 }))).toEqual([
    '1\tone\n2\ttwo\n3\tthree',
    '2\ttwo\n(3 lines in all; go on with start_line 3)',
    '(the file is empty)',
    expect.stringMatching(/^1\tx{995}…\n.*is cut.*\n.*start_line 2\)$/),
    'cannot read a: its last line is 3',
  ])
})

test('an edit changes only its text: line ends, the byte order mark and a missing last newline stay', async () => {
  const cases = [
    ['a\r\nb\r\nc\r\n', 'a\nb', 'a\nx\nb', 'a\r\nx\r\nb\r\nc\r\n'],
    ['a\r\nb\nc\r\nd\n', 'a\nb\nc\n', 'x\na\nb\nc\n', 'x\r\na\r\nb\nc\r\nd\n'],
    ['a\nb\r\nc\n', 'b', 'b\nx', 'a\nb\r\nx\r\nc\n'],
    ['a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n'],
    ['\uFEFFa\nb', 'a', 'x', '\uFEFFx\nb'],
    ['a\nb', 'b\n', 'x\n', 'a\nx'],
    ['a (.*) b', '(.*)', "$& $1 $$ $'", "a $& $1 $$ $' b"],
  ]
  const { run, textOf } = await agentWith(Object.fromEntries(cases.map(([text], index) => [index, text])))
  await run(...cases.flatMap(([, old, next], index) => [read(`${index}`), edit(`${index}`, old, next)]))
  expect(cases.map((_, index) => textOf(`${index}`))).toEqual(cases.map((each) => each[3]))
})

test('an edit that is not exact says why, and edits in one reply build on each other', async () => {
  const { run, textOf } = await agentWith({ a: 'one\ntwo\none\naaa\n' })
  const refused = [
    edit('a', 'one', '1'),
    edit('a', 'aa', 'b'),
    edit('a', 'six', '6'),
    edit('a', 'two', 'two'),
  ]
  expect((await run(read('a'), ...refused, edit('b', 'x', 'y'))).slice(1)).toEqual(
    having('lines 1 and 3', 'more than once', 'not in it', 'the same', 'no such file'),
  )
  const removal = call('edit', { filePath: 'a', oldText: 'aaa\n', newText: '' })
  await run(
    edit('a', 'two', '2'),
    edit('a', '2', 'II'),
    edit('a', 'one', 'I', { replace_all: true }),
    removal,
  )
  expect(textOf('a')).toBe('I\nII\nI\n')
})

test('a file keeps its mode, links and line ends, and a new one gets its folders', async () => {
  const { run, at, textOf } = await agentWith({ a: '\uFEFFone\r\n' })
  chmodSync(at('a'), 0o751)
  symlinkSync('a', at('soft'))
  linkSync(at('a'), at('hard'))
  stubEnv('HOME', at('home'))
  await run(read('a'), write('soft', 'two\nthree\n'), write('new/deep/b', ''), write('~/c', 'c'))
  expect(['hard', 'new/deep/b', 'home/c'].map(textOf)).toEqual(['\uFEFFtwo\r\nthree\r\n', '', 'c'])
  expect([statSync(at('a')).mode & 0o777, lstatSync(at('soft')).isSymbolicLink()]).toEqual([0o751, true])
})

test('a file is refused if it is unread or has changed, even with the same size and time', async () => {
  const { run, at, textOf } = await agentWith({ a: 'one' })
  utimesSync(at('a'), 1, 1)
  expect(await run(write('a', 'x'), read('a'))).toEqual(having('read it first', 'one'))
  writeFileSync(at('a'), 'onE')
  utimesSync(at('a'), 1, 1)
  expect(await run(write('a', 'x'), edit('a', 'on', 'x'))).toEqual(having('has changed', 'has changed'))
  expect(textOf('a')).toBe('onE')
})

test("a subagent's reads and writes do not count as its parent's", async () => {
  const { run, replies, textOf } = await agentWith({ a: 'one' }, { subagents: ['spawn'] })
  replies.push([read('a'), edit('a', 'one', 'two')])
  await run(read('a'), call('subagent_spawn', { description: 'help', prompt: 'Go' }))
  expect(await run(write('a', 'x'))).toEqual(having('has changed'))
  expect(textOf('a')).toBe('two')
})

test('what is not UTF-8 text is neither read nor changed', async () => {
  const latin = Buffer.from('café', 'latin1')
  const { run, at } = await agentWith({ latin, binary: 'a\0b', huge: '' }, { policy: { '*': 'allow' } })
  truncateSync(at('huge'), 2 ** 25)
  execFileSync('mkfifo', [at('pipe')])
  const paths = ['latin', 'binary', 'huge', 'pipe', '/dev/null', '.']
  const reasons = having('not UTF-8', 'not UTF-8', 'over 16 MiB', 'not a file', 'not a file', 'a folder')
  expect(await run(...paths.map((path) => read(path)))).toEqual(reasons)
  expect(await run(...paths.map((path) => write(path, 'x')))).toEqual(reasons)
  expect(readFileSync(at('latin'))).toEqual(latin)
})

test('writes ask, and so does a read outside the project when there is no sandbox', async () => {
  const outside = join(folderWith({ b: 'private' }), 'b')
  const { run, at } = await agentWith({ a: 'one' }, { policy: {} })
  symlinkSync(outside, at('link'))
  expect(await run(read('a'), edit('a', 'one', 'x'), write('c', 'x'), read(outside), read('link'))).toEqual(
    having('one', 'denied', 'denied', 'denied', 'denied'),
  )
})

test("all three tools obey the sandbox's rules, through links too", async () => {
  const home = folderWith({ '.aws/credentials': 'private', notes: 'one' })
  stubEnv('HOME', home)
  const { run, at } = await agentWith({ '.git/config': '[core]' }, { sandbox: 'workspace-write' })
  symlinkSync(home, at('out'))
  symlinkSync(join(home, 'new'), at('dangling'))
  const calls = [read('out/.aws/credentials'), read('out/notes'), edit('out/notes', 'one', 'x')]
  expect(await run(...calls, write('dangling', 'x'), write('.git/config', 'x'), write('a', 'x'))).toEqual(
    having('sandbox hides', '1\tone', 'not allow writing', 'not allow writing', 'sandbox guards', 'Created'),
  )
  expect(existsSync(join(home, 'new'))).toBe(false)
})

test("the host's credentials are masked, and the mask is never written in their place", async () => {
  stubEnv('DEPLOY_TOKEN', 'dummy-value-1234')
  const { run, textOf } = await agentWith(
    { a: 'key: dummy-value-1234\nport: 1\n' },
    { policy: { '*': 'allow' } },
  )
  expect(
    await run(
      read('a'),
      write('a', 'key: [redacted]\n'),
      edit('a', 'port: 1', 'port: 2'),
      read('/proc/self/status'),
    ),
  ).toEqual(having('1\tkey: [redacted]\n', 'stands for a credential', 'Changed', '/proc is for commands'))
  expect(textOf('a')).toBe('key: dummy-value-1234\nport: 2\n')
})

test("the model gets each AGENTS.md from the repository's root down to cwd, and a bad one is a warning", async () => {
  const top = folderWith({
    'AGENTS.md': 'Above.',
    'repo/.git/config': '',
    'repo/AGENTS.md': '\uFEFFRoot.\r\n',
    'repo/a/AGENTS.md': Buffer.from('café', 'latin1'),
    'repo/a/b/AGENTS.md': 'Near.',
    'repo/a/b/c/AGENTS.md': 'Below.',
  })
  const options = { ...quiet, cwd: join(top, 'repo/a/b'), plugins: [projectInstructions] }
  const { say, requests, told } = await startAgent([], options)
  await say('Go')
  expect(systemOf(requests[0]).match(/^\w+\.$/gm)).toEqual(['Root.', 'Near.'])
  expect(told('warning').map(({ message }) => message)).toEqual(
    having('a/AGENTS.md is left out: it is not UTF-8'),
  )
})
