// The files in pins/ are the public surface. `npm run pins` rewrites them, and a pin may only grow.
import { join } from 'node:path'
import { MockLanguageModelV3 } from 'ai/test'
import { execa } from 'execa'
import { format } from 'prettier'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { createAgent } from 'xstate-jobs/agent'
import { claudeCodeProvider, codexProvider } from 'xstate-jobs/subagent'
import manifest from '../../package.json' with { type: 'json' }
import { errorCodes, placesOfAny, printed, readDeclarations } from './declarations.js'
import { root } from './entries.js'

const lines = (items: string[]) => `${items.join('\n')}\n`

describe.for(readDeclarations())('$specifier', ({ name, specifier, names, statements }) => {
  test('exports the pinned names and declarations', async () => {
    const list = lines([`// ${specifier} exports:`, ...names.map((exported) => `//   ${exported}`)])
    const style = { parser: 'typescript', semi: false, singleQuote: true, printWidth: 110 }
    const text = await format(`${list}\n${printed(statements)}`, style)
    await expect(text).toMatchFileSnapshot(`pins/entries/${name}.txt`)
  })

  test('exports at run time exactly the values that it declares', async () => {
    const values = names.filter((exported) => !exported.startsWith('type '))
    expect(Object.keys(await import(specifier)).sort()).toEqual(values)
  })

  test('declares nothing as any', () => {
    expect(placesOfAny(statements)).toEqual([])
  })
})

test('the error codes are the pinned ones', async () => {
  await expect(lines(errorCodes())).toMatchFileSnapshot('pins/error-codes.txt')
})

test('a model that is offered every tool gets the pinned names and schemas', async () => {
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

  const schemas = model.doGenerateCalls[0].tools.map(({ name, inputSchema }) => [name, inputSchema])
  const withoutProse = (key, value) =>
    ['description', '$schema'].includes(key) && typeof value === 'string' ? undefined : value
  const text = await format(JSON.stringify(Object.fromEntries(schemas), withoutProse), {
    parser: 'json',
    printWidth: 110,
  })
  await expect(text).toMatchFileSnapshot('pins/tools.json')
})

test('the commands take the pinned arguments and flags', async () => {
  const top = await helpOf()
  const commands = top.filter((term) => /^ {2}\w/.test(term)).map((term) => term.trim().split(' ')[0])
  const helps = await Promise.all(commands.filter((name) => name !== 'help').map((name) => helpOf(name)))
  await expect([top, ...helps].map(lines).join('\n')).toMatchFileSnapshot('pins/commands.txt')
})

/** The usage line, and the left column of the help. */
async function helpOf(...command: string[]) {
  const { stdout } = await execa(process.execPath, [
    join(root, manifest.bin['xstate-jobs']),
    ...command,
    '--help',
  ])
  return stdout.match(/^Usage: .*|^ {2}\S.*?(?= {2})/gm)
}
