import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { readEntriesSince } from '../../../../adapters/process/proc.js'
import { scratchDirectory } from '../../../support/processes.js'

/** A /proc with processes 90, 100 and 103, and a thread 101. */
function pidsSince100({ lastPid, ageMs = 0 }) {
  const root = scratchDirectory()
  const write = (folder, name, text) => {
    mkdirSync(join(root, folder), { recursive: true })
    writeFileSync(join(root, folder, name), `${text}\n`)
  }
  for (const pid of ['90', '100', '101', '103'])
    write(pid, 'stat', `${pid} (a) S ${'1 '.repeat(34)}${pid === '101' ? -1 : 17} 0`)
  write('sys/kernel', 'pid_max', 4_194_304)
  if (lastPid) write('sys/kernel', 'ns_last_pid', lastPid)
  return readEntriesSince(root, { leader: 100, startedAt: performance.now() - ageMs })?.map(({ pid }) => pid)
}

test("a young job's scan reads only the processes that are no older than it, and no thread", () => {
  expect(pidsSince100({ lastPid: 104 })).toEqual([100, 103])
})

test.each([
  ['the pids have come round', { lastPid: 90 }],
  ['they have had time to', { lastPid: 104, ageMs: 30_000 }],
  ['very many have been given out', { lastPid: 90_000 }],
  ['the kernel does not tell the last pid', { lastPid: undefined }],
])('every process is listed when %s', (_, state) => {
  expect(pidsSince100(state)).toBeUndefined()
})
