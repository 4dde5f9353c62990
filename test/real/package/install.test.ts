import { rm, symlink } from 'node:fs/promises'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { root } from '../../package/entries.js'
import { binIn, copyOfPackage, newFolder, projectWith, run, timeout } from '../../package/projects.js'

const hasGit = !(await execa('git', ['--version'], { reject: false })).failed

test.runIf(hasGit)('the package installs from a git URL, which holds no build', { timeout }, async () => {
  const scratch = await scratchFolder()
  const source = await copyOfPackage(scratch)
  const settings = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgsign=false']
  await run(source, 'git', 'init')
  await run(source, 'git', 'add', '.')
  await run(source, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '-m', 'Copy')
  const project = await projectWith(scratch, `git+${pathToFileURL(source).href}`)
  const { stdout } = await run(project, binIn(project), 'run', 'echo hi')
  expect(stdout).toContain('bash-1 | hi')
})

test('npm start builds a fresh copy, runs the example, and passes arguments on', { timeout }, async () => {
  const source = await copyOfPackage(await scratchFolder())
  await symlink(join(root, 'node_modules'), join(source, 'node_modules'))
  const { stdout } = await run(source, 'npm', 'start', '--ignore-scripts')
  expect(stdout).toContain('bash-1 completed (exit code: 0)')
  expect(stdout).toContain('bash-2 completed (exit code: 3)')
  expect(stdout).toContain('bash-3 killed')
  expect(stdout).toContain('refused (limit-reached)')
  expect((await run(source, 'npm', 'start', '--', 'run', 'echo hi')).stdout).toContain('bash-1 | hi')
})

async function scratchFolder() {
  const scratch = await newFolder()
  onTestFinished(() => rm(scratch, { recursive: true, force: true }), timeout)
  return scratch
}
