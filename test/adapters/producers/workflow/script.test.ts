import { execa } from 'execa'
import { describe, expect, test } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { workflowJob } from 'xstate-jobs/workflow'
import { runScript, scriptedProvider, startScript } from './support.js'

test('phases, log lines and each child stream as output, and the result comes last', async () => {
  const script = `phase('Look'); log('n is', args.n, { a: 1 })
    return [await agent('hello', { label: 'greet' }), await agent('fail')]`
  const job = await runScript(script, { args: { n: 2 } })
  expect(job).toMatchObject({
    id: 'workflow-1',
    kind: 'workflow',
    status: 'completed',
    data: ['hello', null],
  })
  expect(job.output.split('\n')).toEqual([
    'phase: Look',
    'log: n is 2 { a: 1 }',
    'agent 1 started: greet',
    'agent 1 completed: greet',
    'agent 2 started: fail',
    'agent 2 failed: fail (the model is down)',
    'result: ["hello",null]',
    '',
  ])
})

test('progress can be read while the script runs', async () => {
  const { jobs, id, started } = startScript(`return agent('hang')`)
  await started(1)
  expect(jobs.read(id)).toMatchObject({ text: 'agent 1 started: hang\n', snapshot: { status: 'running' } })
})

test('parallel keeps the order of its functions, whichever ends first', async () => {
  const run = startScript(
    `return parallel([() => agent('hang'), () => agent('fail'), () => agent('c').then(log)])`,
  )
  await run.logged('c')
  run.provider.children[0].answer('a')
  expect((await run.ended()).data).toEqual(['a', null, null])
})

test('pipeline takes each item through the stages without waiting for the others', async () => {
  const run = startScript(`return pipeline(['hang', 'b'], (item) => agent(item),
    (previous, item, index) => (log(previous), [previous, item, index]))`)
  await run.logged('b')
  run.provider.children[0].answer('a')
  expect((await run.ended()).data).toEqual([
    ['a', 'hang', 0],
    ['b', 'b', 1],
  ])
})

test('a stage that throws gives null for its item, skips its later stages, and is logged', async () => {
  const { data, output } = await runScript(`return pipeline([null, 'ab'], (x) => x.length, (n) => n + 1)`)
  expect(data).toEqual([null, 3])
  expect(output).toMatch(/^log: pipeline item 0 threw, and gives null: .*'length'.*\(line 1\)\n/)
})

test('arrays that a script is given are its own kind of array', async () => {
  const script = `return [args, await parallel([]), await agent('[]', { schema: { type: 'array' } })]
    .map((value) => value instanceof Array)`
  expect((await runScript(script, { args: [] })).data).toEqual([true, true, true])
})

test('long text of any characters crosses in both directions', async () => {
  const text = 'é😀\u2028\n"x'.repeat(50_000)
  expect((await runScript('return agent(args)', { args: text })).data === text).toBe(true)
})

describe('a schema', () => {
  const schema = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] }
  const ask = (answers, schema) =>
    runScript('return pipeline(args.answers, (text) => agent(text, { schema: args.schema }))', {
      args: { answers, schema },
    })

  test('is shown to the child, whose JSON may be fenced or have words round it', async () => {
    const answers = ['{"n":1}', '```json\n{"n":1}\n```', 'Here [1] it is: {"n":1}. Done!']
    const { data, provider } = await ask(answers, schema)
    expect(data).toEqual([{ n: 1 }, { n: 1 }, { n: 1 }])
    expect(provider.children[0].prompt).toContain(JSON.stringify(schema))
  })

  test('is met by JSON that has code, links or other JSON round it, but not by a fragment', async () => {
    const answers = [
      'Fixed `import { a } from "./a"`; tests pass. {"n":1}',
      'See [the docs](https://example.com) and `{"m":"}"}`: {"n":2}, as in [1].',
      'I wrote:\n```json\n{"name":"app"}\n```\nSo {"n":3}',
      'It was\n{"n":1000}\nand is now\n{"n":4}\nor `{"n":1000}` before.',
      'Valid is [0, n).\n{"n":5}',
      '{"parts":[{"n":6},{"n":',
      'Here: {"parts":[\n{"n":6}\n,{"n":',
    ]
    expect((await ask(answers, schema)).data).toEqual([
      { n: 1 },
      { n: 2 },
      { n: 3 },
      { n: 4 },
      { n: 5 },
      null,
      null,
    ])
  })

  test('is not met by brackets that only look like a list', async () => {
    const answers = [
      '```json\n["a.ts"]\n```\n[ ] fix it\n[1] https://example.com',
      '```json\n{"bugs":["a.ts"]}\n```\nIt returned [] before.',
      'It returns `string[]`.',
      'A bug: it returns [] when it should throw.',
      'Nothing is wrong.\n[]\n',
    ]
    expect((await ask(answers, { type: 'array' })).data).toEqual([['a.ts'], null, null, null, []])
  })

  test('fails a child whose answer does not match, and says why', async () => {
    const { data, output } = await ask(['{"n":"one"}', 'no idea'], schema)
    expect(data).toEqual([null, null])
    expect(output).toMatch(/agent 1 failed: .*does not match the schema: .*n must be integer/)
    expect(output).toMatch(/agent 2 failed: .*holds no JSON/)
  })

  test.for([
    [{ type: 'object', required: ['a'] }, { a: 1 }, {}],
    [{ properties: { a: { type: 'string' } } }, { a: 'x' }, { a: 1 }],
    [{ type: 'array', minItems: 1 }, [1], []],
    [{ $ref: '#/definitions/n', definitions: { n: { type: 'number' } } }, 1, 'x'],
    [{ $schema: 'http://json-schema.org/draft-07/schema#', enum: ['yes'] }, 'yes', 'no'],
  ])('%j is enforced', async ([schema, good, bad]) => {
    expect((await ask([JSON.stringify(good), JSON.stringify(bad)], schema)).data).toEqual([good, null])
  })
})

describe('a script', () => {
  test.for([
    '```js\nreturn await agent("a")\n```',
    '\n```javascript \r\nreturn await agent(`a`)\r\n```\r\n',
    'return agent("a") // the end',
    '// Reviews.\n/* Then\n```js\nreports\n``` */\nreturn agent("a")',
    'async function main() { console.log("hi"); return agent("a") }\nreturn main()',
    'const groups = await Promise.all([[], [() => agent("a")]].map(parallel)); return groups[1][0]',
    'const args = "a", log = 1; return agent(args, null)',
  ])('%j works', async (script) => {
    expect(await runScript(script)).toMatchObject({ status: 'completed', data: 'a' })
  })

  test.for([
    ['async function main() { return agent("a") }', /returned nothing; end it with return/],
    ['(async () => { return 1 })()', /returned nothing/],
    ['const n = 1\nn', /returned nothing/],
    ['return ({ phase = "build" }) => phase', /plain JSON, but it is a Function/],
    ['module.exports = () => 1', /module is not defined .*a script is given only args, agent/],
    ['\nawait new Promise((r) => setTimeout(r, 1))', /setTimeout is not defined \(line 2\)/],
    ['return require("fs")', /require is not defined/],
    ['return import("node:fs")', /cannot import/],
    ['return { answer: agent("hang") }', /plain JSON, but "answer" is a Promise/],
    ['return new Set()', /plain JSON, but it is a Set/],
    ['return [0 / 0]', /plain JSON, but "0" is NaN/],
    ['const a = []; a.push(a); return a', /plain JSON, but .*circular/],
    ['throw "no luck"', /the script threw: no luck/],
    ['throw { why: 1 }', /the script threw: { why: 1 }/],
    ['Promise.reject(new Error("lost")); return agent("hang")', /the script threw: lost/],
    ['await new Promise(() => {})', /a promise that nothing can settle/],
  ])('%j fails, and says why', async ([script, detail]) => {
    expect(await runScript(script)).toMatchObject({ status: 'failed', detail: expect.stringMatching(detail) })
  })

  test('finds in args what was passed, and nothing else', async () => {
    const script = 'const { phase = "build", log = null } = args; return [phase, log]'
    expect((await runScript(script)).data).toEqual(['build', null])
  })

  test('keeps the text of its strings, whatever they look like', async () => {
    const text = 'x\nexport default 1\n```js\nmain()\n```'
    const script = `return agent(${JSON.stringify(text)})`
    for (const written of [script, `\`\`\`js\n${script}\n\`\`\``])
      expect((await runScript(written)).data).toBe(text)
  })

  test.for([
    ['await agent("a")\nawait agent("b")', 'failed'],
    ['const a = await agent("a"); return a.b.c', 'failed'],
  ])('%j shows the answer that is in no result', async ([script, status]) => {
    const output = expect.stringContaining('\nagent 1 answered: a\n')
    expect(await runScript(script)).toMatchObject({ status, output })
  })

  test.for([
    ['log(1)\nreturn (;', /\(line 2\)/],
    ['```js\nlog(1)\nreturn (;\n```', /\(line 2\)/],
    [
      'export default function ({ phase = "build" }) { return phase }',
      /body of an async function.*no import, export/,
    ],
    ['export const meta = {}\nreturn 1', /no import, export/],
    ['async function ({ agent }) { return agent("a") }', /body of an async function/],
    ['```js\nreturn 1\n```\nOr:\n```js\nreturn 2\n```', /or prose/],
    ['Script:\n```js\nreturn 1\n```', /or prose/],
    ['import fs from "fs"\nreturn 1', /no import/],
    ['const n: number = 1', /plain JavaScript/],
  ])('%j is refused by start, and uses no id', async ([script, cause]) => {
    await using jobs = createJobRegistry()
    jobs.attachController('test')
    const provider = scriptedProvider()
    const job = workflowJob({ script, provider })
    expect(() => jobs.start(job)).toThrow(/^workflow script does not parse/)
    expect(() => jobs.start(job)).toThrow(cause)
    expect(jobs.start(workflowJob({ script: 'return 1', provider }))).toBe('workflow-1')
  })
})

test.for([
  [{ script: ' ' }, /invalid script/],
  [{ provider: null }, /invalid provider/],
  [{ args: { when: new Map() } }, /invalid args: .*"when" is a Map/],
  [{ maxConcurrentAgents: 0 }, /invalid maxConcurrentAgents/],
  [{ graceMs: -1 }, /invalid graceMs/],
])('the option %o is refused', ([options, message]) => {
  expect(() => startScript('return 1', options)).toThrow(message)
})

test('importing the built entry adds the kind "workflow" to JobKind', { timeout: 90_000 }, async () => {
  const cwd = new URL('types/', import.meta.url)
  const { stdout, exitCode } = await execa('tsc', ['-p', '.'], { cwd, preferLocal: true, reject: false })
  expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 0 })
})
