import { readdirSync, readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { posix } from 'node:path'
import { expect, test } from 'vitest'
import manifest from '../../package.json' with { type: 'json' }

/** What any adapter may import. */
const groundwork = ['credentials', 'disk', 'flow', 'options', 'package', 'text']

/** The other adapters that each may import. */
const allowedEdges = {
  'hosts/agent': ['hosts/tools', 'producers/shell', 'producers/subagent', 'producers/workflow', 'sandbox'],
  'hosts/cli': [
    'hosts/agent',
    'hosts/clients',
    'hosts/control',
    'hosts/inspector',
    'hosts/mcp',
    'hosts/tools',
    'producers/remote',
    'producers/shell',
    'producers/subagent',
    'sandbox',
    'stores/sqlite',
  ],
  'hosts/clients': ['hosts/control', 'hosts/mcp', 'hosts/tools', 'process', 'producers/shell'],
  'hosts/control': ['process', 'producers/shell', 'stores/sqlite'],
  'hosts/inspector': ['hosts/control'],
  'hosts/dsh': ['hosts/inspector'],
  'hosts/mcp': ['hosts/tools', 'sandbox'],
  'hosts/tools': ['process', 'producers/shell', 'producers/subagent', 'producers/workflow', 'sandbox'],
  'producers/remote': ['process', 'producers/shell', 'sandbox'],
  'producers/shell': ['process', 'sandbox'],
  'producers/subagent': ['process', 'producers/shell', 'sandbox'],
  'producers/workflow': ['process', 'producers/shell', 'producers/subagent', 'sandbox'],
  sandbox: ['process'],
  'stores/sqlite': ['producers/shell'],
}

const root = new URL('../../', import.meta.url)
const files = ['machines', 'actors', 'adapters']
  .flatMap((layer) =>
    readdirSync(new URL(layer, root), { recursive: true, encoding: 'utf8' }).map(
      (name) => `${layer}/${name}`,
    ),
  )
  .filter((path) => path.endsWith('.ts'))
  .map((path) => ({ path, code: withoutComments(readFileSync(new URL(path, root), 'utf8')) }))
const imports = files.flatMap(importsOf)

const layerOf = (path) => path.split('/')[0]
const adapterOf = (path) => /^adapters\/((?:hosts|producers|stores)\/[^/]+|[^/]+)/.exec(path)?.[1]
const isAgentChart = (path) => path.startsWith('machines/agent/')
const importsWhere = (matches) => imports.filter(matches).map(({ from, to }) => `${from} → ${to}`)

test('every relative import is found, and leads to a source file', () => {
  expect(importsWhere(() => true)).toEqual(
    expect.arrayContaining([
      'actors/index.ts → machines/job-machine.ts',
      'actors/output/line-scanner.ts → re2js',
      'adapters/hosts/cli/bin.ts → commander',
    ]),
  )
  const isSource = (to) => files.some(({ path }) => path.replace(/\.d\.ts$/, '.ts') === to)
  expect(importsWhere(({ to, local }) => local && !isSource(to))).toEqual([])
})

test('machines import only each other and xstate', () => {
  expect(
    importsWhere(
      ({ from, to }) => layerOf(from) === 'machines' && !['machines', 'xstate'].includes(layerOf(to)),
    ),
  ).toEqual([])
})

test('machines use no clock and no randomness', () => {
  const impure =
    /\b(Date|performance|crypto|process|globalThis|Math\.random)\b[.(]|\bnew Date\b|\bset(Timeout|Interval|Immediate)\((?!callback:)/
  expect(files.filter(({ path, code }) => layerOf(path) === 'machines' && impure.test(code))).toEqual([])
})

test('actors import no adapter', () => {
  expect(importsWhere(({ from, to }) => layerOf(from) === 'actors' && layerOf(to) === 'adapters')).toEqual([])
})

test('neither actors nor machines import a Node module', () => {
  expect(importsWhere(({ from, to }) => layerOf(from) !== 'adapters' && isBuiltin(to))).toEqual([])
})

test('adapters reach the core only through actors/index.ts and actors/internal.ts', () => {
  expect(
    importsWhere(
      ({ from, to, local }) =>
        local &&
        adapterOf(from) &&
        !adapterOf(to) &&
        !/^actors\/(index|internal)\.ts$/.test(to) &&
        !isAgentChart(to),
    ),
  ).toEqual([])
})

test("only the agent knows the agent's charts, and they know nothing of the core", () => {
  const isAgent = (path) => isAgentChart(path) || adapterOf(path) === 'hosts/agent'
  expect(importsWhere(({ from, to }) => isAgentChart(to) && !isAgent(from))).toEqual([])
  expect(importsWhere(({ from, to, local }) => isAgentChart(from) && local && !isAgentChart(to))).toEqual([])
})

test("the agent's own plugins reach it only through the public seam", () => {
  const agent = 'adapters/hosts/agent/'
  const isPlugin = (path) => path.startsWith(`${agent}plugins/`)
  const typesAndPureHelpers =
    /^(plugin|options|tool|actors|log\/(entries|session-log|tool-output|usage))\.ts$/
  const reaching = ({ from, to }) => isPlugin(from) && to.startsWith(agent) && !isPlugin(to)
  expect(importsWhere(reaching)).not.toEqual([])
  expect(
    importsWhere((edge) => reaching(edge) && !typesAndPureHelpers.test(edge.to.slice(agent.length))),
  ).toEqual([])
})

test('no file gets round these rules by importing the package by name', () => {
  expect(importsWhere(({ to }) => layerOf(to) === manifest.name)).toEqual([])
})

test('adapters import each other only along the listed edges', () => {
  const unlisted = importsWhere(({ from, to }) => {
    const [source, target] = [adapterOf(from), adapterOf(to)]
    return (
      source &&
      target &&
      source !== target &&
      !groundwork.includes(target) &&
      !allowedEdges[source]?.includes(target)
    )
  })
  expect(unlisted).toEqual([])
})

test("only one file touches XState's unpublished fields", () => {
  const unpublished =
    /\b_(parent|nodes|stop|send|relay|snapshot|processingStatus)\b|\.observers\b|'xstate\.stop'/
  expect(files.filter(({ code }) => unpublished.test(code)).map(({ path }) => path)).toEqual([
    'actors/xstate/unpublished.ts',
  ])
})

test('only adapters/process imports execa', () => {
  expect(importsWhere(({ from, to }) => to === 'execa' && adapterOf(from) !== 'process')).toEqual([])
})

test('no file lies loose in adapters/', () => {
  expect(files.map(({ path }) => path).filter((path) => /^adapters\/[^/]+$/.test(path))).toEqual([])
})

test('no file imports itself through others, even for types, and no adapter may depend on itself', () => {
  const fileEdges = {}
  for (const { from, to } of imports.filter(({ local }) => local)) (fileEdges[from] ??= []).push(to)
  expect(findCycle(fileEdges)).toBeUndefined()
  expect(findCycle(allowedEdges)).toBeUndefined()
  expect(findCycle({ a: ['b'], b: ['c'], c: ['b'] })).toEqual(['b', 'c', 'b'])
})

test('every export is named', () => {
  expect(files.filter(({ code }) => /^export (type )?\*/m.test(code)).map(({ path }) => path)).toEqual([])
})

function withoutComments(code) {
  return code.replace(/^\s*\/\*[^]*?\*\/|^\s*\/\/.*/gm, '')
}

// The formatter fixes the quotes and the spacing, so a pattern is enough.
function importsOf({ path, code }) {
  const statement = /^(?:import|export) [\w\s{},*$]*? from '([^']+)'|(?:^import |\bimport\()\s*'([^']+)'/gm
  return [...code.matchAll(statement)].map(([, named, bare]) => {
    const specifier = named ?? bare
    const built = manifest.imports[specifier]?.default
    if (built) return { from: path, to: built.replace(/^.\/dist\/(.*)js$/, '$1ts'), local: true }
    const local = specifier.startsWith('.')
    const to = local ? posix.join(posix.dirname(path), specifier).replace(/\.js$/, '.ts') : specifier
    return { from: path, to, local }
  })
}

function findCycle(edges, nodes = Object.keys(edges), trail = [], cleared = new Set()) {
  for (const node of nodes) {
    if (trail.includes(node)) return [...trail.slice(trail.indexOf(node)), node]
    if (cleared.has(node)) continue
    const cycle = findCycle(edges, edges[node] ?? [], [...trail, node], cleared)
    if (cycle) return cycle
    cleared.add(node)
  }
}
