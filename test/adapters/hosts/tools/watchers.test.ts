import { symlinkSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { eventually, quote, root } from '../../../support/processes.js'
import { setUpTools } from './support.js'

const watchers = {
  'tsc --watch': { result: 'Found \\d+ error', green: 'Found 0 errors', cause: 'error TS2322' },
  'vitest --watch': {
    result: 'Tests +\\d+ (passed|failed)',
    green: 'Tests +1 passed',
    cause: "expected 'x'",
  },
}

/** A project with one module, a type check of it, and a test that takes long enough for a terminal to redraw. */
async function watched(program, tty) {
  const { cwd, jobs, owner, start, call } = setUpTools()
  const write = (name, text) => {
    writeFileSync(join(cwd, 'draft'), text)
    renameSync(join(cwd, 'draft'), join(cwd, name))
  }
  let edits = 0
  const edit = (value) => write('a.ts', `export const n: number = ${value} // edit ${++edits}\n`)
  symlinkSync(join(root, 'node_modules'), join(cwd, 'node_modules'))
  write('tsconfig.json', JSON.stringify({ compilerOptions: { noEmit: true, types: [] }, files: ['a.ts'] }))
  write('vitest.config.mjs', `export default { cacheDir: '.cache' }`)
  write(
    'a.test.js',
    `import { expect, test } from 'vitest'
     import { n } from './a.ts'
     test('n', () => new Promise((done) => setTimeout(done, 1200)).then(() => expect(n).toBe(1)))`,
  )
  edit(1)
  const environment = `env -i PATH="$PATH" HOME=${quote(cwd)} TERM=xterm`
  const id = await start(`${environment} node_modules/.bin/${program}`, { tty })
  const wait = (pattern) => call('job_wait', { job_ids: [id], pattern, timeout_ms: 60_000 })
  /** Edits, and lets the watcher finish with that edit, while the model sees nothing of it. */
  const editUnseen = async (value, thinkMs = 3000) => {
    const { size: offset } = jobs.peek(id, owner)
    edit(value)
    const seen = await jobs.watch(id, 60_000, owner, { pattern: watchers[program].result, offset })
    expect(seen.result).toBe('matched')
    await sleep(thinkMs)
  }
  expect((await wait(watchers[program].result)).line).toMatch(new RegExp(watchers[program].green))
  return { edit, editUnseen, wait }
}

describe.for(Object.keys(watchers).flatMap((program) => [false, true].map((tty) => ({ program, tty }))))(
  'a wait for $program, with tty: $tty',
  ({ program, tty }) => {
    const { result, green, cause } = watchers[program]

    test("gives the latest edit's result and its cause, and replays no earlier run", async () => {
      const { edit, editUnseen, wait } = await watched(program, tty)
      await editUnseen(1)
      edit("'x'")
      const red = await wait(result)
      expect(red.result).toBe('matched')
      expect(red.line).toMatch(/1 (error|failed)/)
      expect(red.text).toContain(cause)
      expect(red.text).not.toMatch(new RegExp(green))

      await editUnseen("'x'")
      edit(1)
      const mended = await wait(result)
      expect(mended.line).toMatch(new RegExp(green))
      expect(mended.text).not.toContain(cause)
    }, 180_000)

    test('does not report the green of an earlier edit, when the pattern can match only green', async () => {
      const { edit, editUnseen, wait } = await watched(program, tty)
      await editUnseen(1)
      edit("'x'")
      const answer = await wait(green)
      expect(answer.result).toBe('idle')
      expect(answer.text).toContain(cause)
    }, 180_000)

    test('gives no plain green for an edit that comes the moment the run before it ends', async () => {
      const { edit, editUnseen, wait } = await watched(program, tty)
      await editUnseen(1, 0)
      edit("'x'")
      expect((await wait(green)).text).toMatch(/^idle|may be out of date|may still be at work/)
    }, 180_000)
  },
)

test.for([
  ['computes', 'for (;;);'],
  ['logs', "setInterval(() => console.log('GET /'), 50)"],
])('a server that always %s is matched before the time is up, with a caution', async ([, work]) => {
  const { start, call, jobs, owner } = setUpTools()
  const script = `require('fs').writeSync(1, 'listening\\n'); ${work}`
  const id = await start(`${quote(process.execPath)} -e ${quote(script)}`)
  await eventually(() => jobs.peek(id, owner).text).toContain('listening')
  // The test's own limit is shorter, so an answer that came only with the timeout would fail it.
  const answer = await call('job_wait', { job_ids: [id], pattern: 'listening', timeout_ms: 300_000 })
  expect(answer).toMatchObject({ result: 'matched', line: 'listening' })
  expect(answer.text).toContain('the job may still be at work')
})
