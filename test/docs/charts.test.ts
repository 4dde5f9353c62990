import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createMachine, StateMachine } from 'xstate'
import { toMermaid } from './mermaid.js'
import { pages, root } from './pages.js'

const marker = /^(<!-- chart: (\S+ \w+) -->)(?:\s*```mermaid\n[^]*?```)?/gm

const charts = new Map()
for (const file of readdirSync(join(root, 'machines'), { recursive: true, encoding: 'utf8' })) {
  if (!file.endsWith('.ts')) continue
  for (const [name, value] of Object.entries(await import(join(root, 'machines', file)))) {
    if (value instanceof StateMachine) charts.set(`machines/${file} ${name}`, value)
  }
}

const marked = pages.filter(({ text }) => text.match(marker))

test('the docs draw every chart in machines/, and no other', () => {
  const drawn = marked.flatMap(({ text }) => [...text.matchAll(marker)].map(([, , chart]) => chart))
  expect(new Set(drawn)).toEqual(new Set(charts.keys()))
})

test.for([...charts])('every action and guard of %s has a name, for an inspector to show', ([, machine]) => {
  const used = [...machine.idMap.values()].flatMap(({ entry, exit, transitions, always = [] }) => [
    ...entry,
    ...exit,
    ...[...transitions.values(), always].flat().flatMap(({ guard = [], actions }) => [guard, actions].flat()),
  ])
  expect(used.length).toBeGreaterThan(0)
  expect(used.filter((implementation) => typeof implementation === 'function')).toEqual([])
})

test.for(marked.map(({ path, text }) => [path, text]))(
  'the diagrams in %s are current (to redraw them: npx vitest run test/docs -u)',
  async ([path, text]) => {
    const redrawn = text.replace(marker, (_, comment, chart) =>
      [comment, '', '```mermaid', toMermaid(charts.get(chart)), '```'].join('\n'),
    )
    await expect(redrawn).toMatchFileSnapshot(join(root, path))
  },
)

test('a diagram shows nested states, regions, delays, and eventless and root transitions', () => {
  const machine = createMachine({
    id: 'm',
    type: 'parallel',
    on: { reset: '.a' },
    states: {
      a: {
        initial: 'x',
        states: { x: { after: { 5: 'y' }, always: { guard: 'ready', target: 'y' } }, y: { type: 'final' } },
      },
      b: {},
    },
  })

  expect(toMermaid(machine).split('\n')).toEqual([
    'stateDiagram-v2',
    '  state "m" as m {',
    '    state "a" as m_a {',
    '      state "x" as m_a_x',
    '      state "y" as m_a_y',
    '      [*] --> m_a_x',
    '      m_a_y --> [*]',
    '    }',
    '    --',
    '    state "b" as m_b',
    '  }',
    '  m --> m_a: reset',
    '  m_a_x --> m_a_y: after 5<br>always [ready]',
  ])
})
