import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { judge } from './verdict.js'

const root = fileURLToPath(new URL('../../', import.meta.url))
const copied = [
  'machines',
  'actors',
  'adapters',
  'test',
  'model-tests',
  'package.json',
  'tsconfig.json',
  'vitest.config.ts',
]
// Vitest strips types, so only this test could fail for a type error, which says nothing about behaviour.
const typeTest = 'test/actors/embedding/types.test.ts'
const longestRunMs = 600_000

/** A built copy of the project, which is removed when this process exits. */
export async function createSandbox() {
  const directory = mkdtempSync(join(tmpdir(), 'xstate-jobs-mutation-'))
  process.once('exit', () => rmSync(directory, { recursive: true, force: true }))
  const filter = (path) => basename(path) !== 'node_modules'
  for (const name of copied) cpSync(join(root, name), join(directory, name), { recursive: true, filter })
  symlinkSync(join(root, 'node_modules'), join(directory, 'node_modules'), 'junction')
  await execa('tsc', ['--noCheck'], { cwd: directory, preferLocal: true })
  return directory
}

/** Runs the tests until one fails, and judges the run. */
export async function runTests(directory, paths, except = []) {
  const reportFile = join(directory, 'report.json')
  rmSync(reportFile, { force: true })
  const { failed, timedOut, all } = await execa(
    'vitest',
    [
      'run',
      ...paths,
      ...[typeTest, ...except].map((path) => `--exclude=${path.endsWith('/') ? `${path}**` : path}`),
      '--bail=1',
      '--maxWorkers=1',
      '--no-isolate',
      '--no-cache',
      '--reporter=dot',
      '--reporter=json',
      `--outputFile.json=${reportFile}`,
    ],
    { cwd: directory, preferLocal: true, reject: false, all: true, timeout: longestRunMs },
  )
  const files = existsSync(reportFile) ? JSON.parse(readFileSync(reportFile, 'utf8')).testResults : []
  return judge({ failed, timedOut, output: all, tests: files.flatMap((file) => file.assertionResults) })
}
