import { mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { execa } from 'execa'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { binIn, newFolder, projectWithBuild, timeout } from '../package/projects.js'
import { scratchDirectory } from '../support/processes.js'
import { programs, releasedPrograms, root } from './pages.js'

const all = [...programs, ...releasedPrograms]
let scratch, project, compiler

beforeAll(async () => {
  scratch = await newFolder()
  project = await projectWithBuild(scratch)
  for (const { path, text } of all) {
    mkdirSync(dirname(join(project, path)), { recursive: true })
    writeFileSync(join(project, path), text)
  }
  const settings = {
    extends: join(root, 'tsconfig.json'),
    compilerOptions: { rootDir: '.', outDir: 'built', declaration: false },
    include: all.map(({ path }) => path),
  }
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify(settings))
  compiler = await execa(binIn(root, 'tsc'), { cwd: project, reject: false, all: true })
}, timeout)
afterAll(() => rmSync(scratch, { recursive: true, force: true }))

test("today's programs and the released ones compile strictly against the packed package", () => {
  expect(compiler.all).toBe('')
  expect(compiler.exitCode).toBe(0)
})

test.for(all.map(({ path, text }) => [path, text]))(
  '%s prints what it says, warns of nothing and exits by itself',
  async ([path, text]) => {
    const expected = [...text.matchAll(/\/\/ prints: ?(.*)$/gm)].map(([, line]) => line)
    expect(expected, 'a program needs a "// prints:" comment').not.toEqual([])
    const home = scratchDirectory()

    const { stdout, stderr } = await execa(
      process.execPath,
      [join(project, 'built', path.replace(/ts$/, 'js'))],
      {
        cwd: home,
        env: { PATH: process.env.PATH, HOME: home },
        extendEnv: false,
        stdin: 'ignore',
      },
    )

    expect(stderr).toBe('')
    expect(stdout.split('\n')).toEqual(expected)
  },
)
