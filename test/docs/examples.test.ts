import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { execa } from 'execa'
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { pages, programs, root } from './pages.js'

describe('the programs in docs/examples', () => {
  // Inside the package, so that 'xstate-jobs' resolves to the build by self-reference.
  const built = join(root, 'docs/examples/dist')
  let compiler

  beforeAll(async () => {
    rmSync(built, { recursive: true, force: true })
    const options = { cwd: root, preferLocal: true, reject: false, all: true }
    compiler = await execa('tsc', ['--project', 'docs/examples'], options)
  }, 120_000)

  test('type-check strictly against the built package', () => {
    expect(compiler.all).toBe('')
    expect(compiler.exitCode).toBe(0)
  })

  test.for(programs.map(({ path, text }) => [path, text]))(
    '%s prints what it says, warns of nothing and exits by itself',
    async ([path, text]) => {
      const expected = [...text.matchAll(/\/\/ prints: ?(.*)$/gm)].map(([, line]) => line)
      expect(expected, 'a program needs a "// prints:" comment').not.toEqual([])
      const home = mkdtempSync(join(tmpdir(), 'xstate-jobs-docs-'))
      onTestFinished(() => rmSync(home, { recursive: true, force: true }))

      const { stdout, stderr } = await execa(process.execPath, [join(built, `${basename(path, '.ts')}.js`)], {
        cwd: home,
        env: { PATH: process.env.PATH, HOME: home },
        extendEnv: false,
        stdin: 'ignore',
        timeout: 25_000,
      })

      expect(stderr).toBe('')
      expect(stdout.split('\n')).toEqual(expected)
    },
  )
})

test('every TypeScript block in the docs is part of a program, or is marked as signatures', () => {
  const block = /(<!-- signatures -->\s*)?^ *```(?:ts|typescript)\b.*\n([^]*?)^ *```/gm
  const excerpts = pages.flatMap(({ path, text }) =>
    [...text.matchAll(block)].filter(([, marker]) => !marker).map(([, , code]) => ({ path, code })),
  )
  const sources = programs.map(({ text }) => bareLines(text))

  expect(excerpts).not.toEqual([])
  expect(excerpts.filter(({ code }) => !sources.some((text) => text.includes(bareLines(code))))).toEqual([])
})

/** Whole lines without indentation or blank lines, so that an excerpt may come from inside a block. */
function bareLines(code: string) {
  return `\n${code.trim().replace(/\s*\n\s*/g, '\n')}\n`
}
