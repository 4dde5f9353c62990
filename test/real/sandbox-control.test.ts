import { mkdtempSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { bin } from '../adapters/hosts/cli/cli.js'
import { background, person } from '../adapters/hosts/cli/person.js'
import { quote, root } from '../support/processes.js'

test("a sandboxed command reaches neither another host nor that host's state folder", async () => {
  const home = mkdtempSync('/var/tmp/xstate-jobs-test-')
  onTestFinished(() => rmSync(home, { recursive: true, force: true }))
  const { run, agent } = person(home)
  const state = join(home, 'state')
  await background(await agent('--state', state), 'sleep 600', { description: 'private work' })
  const look = `${[process.execPath, bin].map(quote).join(' ')} ps; ls ${quote(state)}; true`
  const cwd = root
  const sandbox = ['--sandbox', 'read-only']

  const [open, confined] = [await run('run', look, { cwd }), await run('run', ...sandbox, look, { cwd })]
  expect(open.stdout).toMatch(/private work[^]*jobs\.db/)
  expect(confined.stdout).toContain('| REF')
  expect(confined.stdout).not.toMatch(/private work|jobs\.db/)
})
