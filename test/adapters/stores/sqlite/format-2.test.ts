// format-2/ is a state folder that 0.2.0 wrote, less its named pipes, which Git cannot hold. Never write it again.
import { cpSync, rmSync } from 'node:fs'
import { expect, test } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { host, stateFolder } from '../../../actors/registry/store-support.js'
import { begin } from '../../../actors/registry/support.js'
import { awaitFile, patienceMs } from '../../../support/processes.js'
import { setUpState } from '../../producers/shell/persistent-support.js'

function secondReleaseFolder(folder = stateFolder()) {
  cpSync(new URL('format-2', import.meta.url), folder, { recursive: true })
  return folder
}

test('a state folder of format 2 is read whole', async () => {
  const { jobs, owner, warnings } = host(secondReleaseFolder())
  await jobs.watch('bash-3', patienceMs, owner)
  expect(jobs.openNotices(owner).take()).toMatchObject([{ id: 'bash-2' }, { id: 'bash-3' }])
  expect(jobs.list(owner).map(({ id, label, detail }) => [label, detail, jobs.read(id, owner).text])).toEqual(
    [
      ['told', 'exit code: 0', 'told\n'],
      ['untold', 'exit code: 2', 'untold\n'],
      ['persistent', 'exit code: 3', 'before\nafter\n'],
    ],
  )
  expect([begin(jobs, owner).id, warnings]).toEqual(['bash-4', []])
})

test('a command that is running in a folder of format 2 goes on', async () => {
  const { state, cwd, touch } = setUpState()
  const folder = `${secondReleaseFolder(state)}/jobs/bash-3/run`
  rmSync(folder, { recursive: true })
  const command = `echo before; ${awaitFile('go')}; echo later; exit 5`
  const { persistence } = shellJob({ command, cwd, persist: true }).run({ folder })
  persistence.commit()
  persistence.detach()
  const { jobs, owner } = host(state)
  expect(jobs.get('bash-3', owner).status).toBe('running')
  touch('go')
  expect((await jobs.wait('bash-3', patienceMs, owner)).detail).toBe('exit code: 5')
  expect(jobs.read('bash-3', owner).text).toBe('before\nlater\n')
})
