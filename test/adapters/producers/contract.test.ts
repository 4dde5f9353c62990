import { readdirSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createMachine, fromPromise } from 'xstate'
import { actorJob, asyncJob, fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { acpProvider, claudeCodeProvider, codexProvider, subagentJob } from 'xstate-jobs/subagent'
import { checkProducer, createFakeJob } from 'xstate-jobs/testing'
import { ralphJob, workflowJob } from 'xstate-jobs/workflow'
import { isLongRun, propertySettings, propertyTimeoutMs } from '../../../model-tests/settings.js'
import { processesIn, scratchDirectory } from '../../support/processes.js'
import { acpAgent, claudeSays, codexSays, fakeProgram } from './subagent/support.js'
import { scriptedProvider } from './workflow/support.js'

const nap = () => asyncJob({ kind: 'bash', label: 'nap' }, ({ signal }) => sleep(10, 'awake', { signal }))
const napThenWait = createMachine({
  initial: 'napping',
  states: {
    napping: { invoke: { src: fromJob(nap), onDone: 'waiting' } },
    waiting: { after: { 10: 'rested' } },
    rested: { type: 'final' },
  },
})

/** Every producer that the package ships has a row: a function that gives the options for `checkProducer`. */
const producers = {
  'shellJob, short': () => shell('echo one; sleep 0.03; echo two', 'one\ntwo\n'),
  'shellJob, reading its input': () => ({ ...shell('cat', 'one\n', { stdin: true }), inputText: 'one\n' }),
  'shellJob, endless with a child': () => shell('echo one; sleep 300 & wait', 'one\n'),
  'shellJob, persistent and short': () => persistent('echo one; sleep 0.1 & wait; echo two', 'one\ntwo\n'),
  'shellJob, on a terminal': () => shell('echo one; sleep 0.03', undefined, { tty: true }),
  'subagentJob, Codex': () => subagent(codexProvider, fakeProgram(`sleep 0.03; ${codexSays('yes')}`).options),
  'subagentJob, Claude Code': () => subagent(claudeCodeProvider, fakeProgram(claudeSays('yes')).options),
  'subagentJob, ACP': () => subagent(acpProvider, acpAgent(scratchDirectory())),
  'workflowJob, short': () =>
    workflow(workflowJob, { script: `return pipeline(['a', 'b'], (x) => agent(x))` }),
  'workflow: ralphJob': () => workflow(ralphJob, { objective: 'go', maxRounds: 2, check: 'true' }),
  'workflow: ralphJob, out of rounds': () => ({
    ...workflow(ralphJob, { objective: 'go', maxRounds: 2, check: 'false' }),
    expectsFailure: true,
  }),
  'asyncJob, streaming': () => words(true),
  'asyncJob, final output': () => words(false),
  'actorJob, a promise': () => actor(fromPromise(({ signal }) => sleep(10, 'awake', { signal }))),
  'actorJob, a machine with a delay and a job of its own': () => actor(napThenWait),
  createFakeJob: () => ({ create: () => createFakeJob() }),
  // Each of their runs starts Node.
  ...(isLongRun && {
    'shellJob, persistent and endless': () => persistent('echo one; sleep 300 & wait', 'one\n'),
    'workflowJob, endless': () =>
      workflow(workflowJob, { script: `agent('a'); for (;;) await null`, graceMs: 50 }),
  }),
}

// Side by side, for each spends most of its time waiting. The kit plays its fixed schedules before the generated ones.
test('every producer keeps the contract', { timeout: propertyTimeoutMs }, async () => {
  const checks = Object.entries(producers).map(async ([title, options]) => {
    const coverage = await checkProducer({ ...propertySettings(1), ...options() }).catch((error) => error)
    expect.soft(coverage.message, `${title}: ${coverage.message}`).toBeUndefined()
    expect.soft(coverage.restarts > 0, `${title} was restarted`).toBe(title.includes('persistent'))
  })
  await Promise.all(checks)
})

test('each folder of adapters/producers has a row whose title begins with its name', () => {
  const folders = readdirSync(new URL('../../../adapters/producers', import.meta.url))
  // A producer that needs an outside server has its rows in test/real.
  const real = readFileSync(new URL('../../real/remote-contract.test.ts', import.meta.url), 'utf8')
  const titles = [...Object.keys(producers), ...(real.match(/(?<=^ {2}')[^']+(?=': )/gm) ?? [])]
  expect(folders.filter((folder) => !titles.some((title) => title.startsWith(folder)))).toEqual([])
})

function shell(command, expectedOutput, more = {}) {
  const cwd = scratchDirectory()
  return {
    create: () => shellJob({ command, cwd, graceMs: 200, ...more }),
    isReleased: () => processesIn(cwd).length === 0,
    expectedOutput,
    settleWithinMs: 3000,
  }
}

function persistent(command, expectedOutput) {
  const folder = scratchDirectory()
  const openStore = () => openSqliteStore(folder)
  return { ...shell(command, expectedOutput, { persist: true }), openStore, settleWithinMs: 8000 }
}

function subagent(createProvider, options) {
  return {
    create: () =>
      subagentJob({ provider: createProvider(options), description: 'a task', prompt: 'echo yes' }),
    isReleased: () => processesIn(options.cwd).length === 0,
    expectedOutput: 'yes',
    settleWithinMs: 5000,
  }
}

function workflow(declare, options) {
  const provider = scriptedProvider(
    (_prompt, { signal }) => sleep(10, '{"status":"complete"}', { signal }),
    () => sleep(2),
  )
  return {
    create: () => declare({ provider, ...options }),
    isReleased: () => provider.live.size === 0,
    settleWithinMs: 3000,
  }
}

function actor(logic) {
  return { create: () => actorJob(logic, { label: 'an actor' }) }
}

function words(streams) {
  let open = 0
  const work = async (input, { signal, write }) => {
    open++
    try {
      for (const word of input) write(await sleep(3, word, { signal }))
      return 'end'
    } finally {
      await sleep(1)
      open--
    }
  }
  return {
    input: fc.array(fc.string({ unit: 'grapheme' }), { maxLength: 4 }),
    create: (input) => asyncJob({ kind: 'bash', label: 'words', streams }, (context) => work(input, context)),
    isReleased: () => open === 0,
    expectedOutput: (input) => `${streams ? input.join('') : ''}end`,
  }
}
