import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'

/** `idle` is what a good run ends with, and `complaintOf` gives the error for a name that is not declared. */
export const watchers = [
  {
    name: 'tsc --watch',
    command: 'tsc --watch --noEmit main.ts',
    file: 'main.ts',
    idle: 'Watching for file changes',
    complaintOf: (name) => `Cannot find name '${name}'`,
  },
  {
    name: 'node --watch',
    command: 'node --watch main.mjs',
    file: 'main.mjs',
    idle: 'Completed running',
    complaintOf: (name) => `${name} is not defined`,
  },
]

/** Both edits fail, so the first one's error is already in the output when the model waits for the second's. */
export async function learnWhyEditFails(
  { call, write, countFromHere },
  { command, file, idle, complaintOf },
) {
  const edit = (value) => write(file, `export const total = ${value}\n`)
  edit('1')
  const [id] = /bash-\d+/.exec(await call('bash', { command, run_in_background: true }))
  assert.match(await call('job_wait', { job_ids: [id], pattern: idle }), /^matched/)

  countFromHere()
  edit('firstMistake')
  await sleep(3000)
  edit('secondMistake')
  const answer = await call('job_wait', { job_ids: [id], pattern: '/error/i' })
  assert.ok(answer.includes(complaintOf('secondMistake')), `this edit's error is missing:\n${answer}`)
  assert.ok(!answer.includes('firstMistake'), `the earlier edit's error is given:\n${answer}`)
}
