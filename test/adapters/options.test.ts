import { expect, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { startInspector } from 'xstate-jobs/inspector'
import { serveMcp } from 'xstate-jobs/mcp'
import { connectRemote, startWorker } from 'xstate-jobs/remote'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { acpProvider, claudeCodeProvider, codexProvider, subagentJob } from 'xstate-jobs/subagent'
import { checkProducer } from 'xstate-jobs/testing'
import { createDelegationTools, createJobTools } from 'xstate-jobs/tools'
import { ralphJob, workflowJob } from 'xstate-jobs/workflow'

const provider = { name: 'idle', start: () => Promise.reject(new Error('never started')) }

test.for(
  Object.entries({
    shellJob,
    acpProvider,
    claudeCodeProvider,
    codexProvider,
    subagentJob,
    workflowJob,
    ralphJob,
    check: (check) => ralphJob({ provider, objective: 'pass', check }),
    createJobTools,
    createDelegationTools,
    serveMcp,
    connectRemote,
    startWorker,
    startInspector,
    openSqliteStore: (options) => openSqliteStore('never-made', options),
    checkProducer,
  }),
)('%s refuses a misspelt option, before any other fault', async ([, take]) => {
  await expect(async () => take({ timeout: 5 })).rejects.toMatchObject({
    code: 'invalid-argument',
    message: expect.stringMatching(/^unknown option: timeout; expected \w+, /),
  })
})

test('a refusal quotes a number or a choice, and no other text', () => {
  const jobs = createJobRegistry()
  const tools = (options) => () => createJobTools({ jobs, owner: jobs.createOwner('a'), ...options })
  expect(tools({ maxWaitMs: 1.5 })).toThrow('invalid maxWaitMs: expected a positive safe integer, got 1.5')
  expect(() => codexProvider({ sandbox: 'open' })).toThrow(/^invalid sandbox: expected one of .*, got open$/)
  expect(tools({ maxWaitMs: 'hunter2' })).toThrow(/got string$/)
  expect(tools({ env: { KEY: ['hunter2'] } })).toThrow(/^invalid env.KEY: expected a string, got object$/)
})

test("the host's own environment serves as env", () => {
  expect(shellJob({ command: 'true', env: process.env }).label).toBe('true')
})
