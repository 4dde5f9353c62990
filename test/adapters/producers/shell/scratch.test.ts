import { mkdirSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually, runHost, scratchDirectory } from '../../../support/processes.js'
import { hostSource } from './support.js'

test.each(['', `process.kill(process.pid, 'SIGKILL')`])(
  "a host's temporary folder is private, is made again, and alone goes with the host: %s",
  async (ending) => {
    const cwd = scratchDirectory()
    const TMPDIR = join(cwd, 'a *%s\\n\n é')
    mkdirSync(join(TMPDIR, 'xstate-jobs-1-others'), { recursive: true })
    const body = `
      const { rmSync, statSync, writeFileSync } = await import('node:fs')
      rmSync(host.scratchFolder(), { recursive: true })
      const folder = host.scratchFolder()
      writeFileSync(folder + '/file', '')
      console.log(folder === host.scratchFolder(), (statSync(folder).mode & 0o777).toString(8))
      ${ending}`
    expect((await runHost(hostSource(cwd, body), { env: { TMPDIR } }).ended).output).toBe('true 700\n')
    await eventually(() => readdirSync(TMPDIR)).toEqual(['xstate-jobs-1-others'])
  },
)
