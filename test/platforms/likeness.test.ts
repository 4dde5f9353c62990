import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'
import { librarySeesProc } from '../support/processes.js'

const system = process.env.XSTATE_JOBS_TEST_SYSTEM
const output = (script) => String(spawnSync('bash', ['-c', script], { env: {} }).stdout)

test.runIf(system === 'busybox').for(['/bin/sh', 'cat', 'dd', 'env'])("%s is BusyBox's", (program) => {
  expect(output(`${program} --help 2>&1`)).toContain('BusyBox')
})

test.runIf(system === 'mac')('there is no /proc, sh is bash, and bash keeps what an exec closes', () => {
  expect(librarySeesProc).toBe(false)
  expect(output(`/bin/sh -c 'echo $BASH'`)).toBe('/bin/sh\n')
  expect(output('exec 3</dev/null; exec ls /dev/fd/10 3<&-')).toBe('/dev/fd/10\n')
})
