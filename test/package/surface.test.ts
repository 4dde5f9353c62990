// Every name of the release still exists. A new name needs no entry here.
import { join } from 'node:path'
import { MockLanguageModelV3 } from 'ai/test'
import { execa } from 'execa'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { createAgent } from 'xstate-jobs/agent'
import { claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import manifest from '../../package.json' with { type: 'json' }
import { errorCodes, placesOfAny, readDeclarations } from './declarations.js'
import { root } from './entries.js'
import released from './released/names.json' with { type: 'json' }

const declarations = readDeclarations()
const missing = (names: string[], present: string[]) => names.filter((name) => !present.includes(name))

test.for(Object.entries(released.exports))('%s exports every released name', ([entry, names]) => {
  const declared = declarations.find(({ specifier }) => specifier === entry).names
  // A type may become a class, but a value may not become a type.
  const present = declared.flatMap((name) => [name, `type ${name}`])
  expect(missing(names, present)).toEqual([])
})

describe.for(declarations)('$specifier', ({ specifier, names, statements }) => {
  test('exports at run time exactly the values that it declares', async () => {
    const values = names.filter((exported) => !exported.startsWith('type '))
    expect(Object.keys(await import(specifier)).sort()).toEqual(values)
  })

  test('declares nothing as any', () => {
    expect(placesOfAny(statements)).toEqual([])
  })
})

test('every released error code exists', () => {
  expect(missing(released.errorCodes, errorCodes())).toEqual([])
})

test('every released tool takes its released arguments, and requires no more of them', async () => {
  const jobs = createJobRegistry()
  onTestFinished(jobs.dispose)
  const model = new MockLanguageModelV3({ doGenerate: () => new Promise(() => {}) })
  const agent = createAgent({
    model,
    jobs,
    stream: false,
    subagents: ['spawn', 'fork', codexProvider(), claudeCodeProvider()],
    workflow: { provider: 'spawn' },
    ralph: { provider: 'spawn' },
  }).start()
  onTestFinished(() => void agent.stop())

  agent.send({ type: 'goal.set', objective: 'be offered goal_report too' })
  await vi.waitFor(() => expect(model.doGenerateCalls).toHaveLength(1), 20_000)

  const offered = new Map(model.doGenerateCalls[0].tools.map(({ name, inputSchema }) => [name, inputSchema]))
  expect(missing(Object.keys(released.tools), [...offered.keys()])).toEqual([])
  for (const [name, tool] of Object.entries(released.tools)) {
    const { properties = {}, required = [] } = offered.get(name)
    expect(missing(tool.arguments, Object.keys(properties)), `arguments that ${name} lost`).toEqual([])
    expect(missing(required, tool.required), `arguments that ${name} came to require`).toEqual([])
  }
})

test.for(Object.entries(released.flags))('%s takes every released flag', async ([command, flags]) => {
  const bin = join(root, manifest.bin['xstate-jobs'])
  const { stdout } = await execa(process.execPath, [bin, ...command.split(' ').slice(1), '--help'])
  const leftColumn = stdout.match(/^ {2}-.*?(?= {2}|$)/gm).join('')

  expect(stdout).toContain(`Usage: ${command} `)
  expect(missing(flags, leftColumn.split(/[ ,]+/))).toEqual([])
})
