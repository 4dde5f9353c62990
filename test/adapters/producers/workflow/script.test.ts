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

describe('a script as models write it', () => {
  test.for([
    '```js\nreturn await agent("a")\n```',
    '\n```javascript \r\nreturn await agent(`a`)\r\n```\r\n',
    '```return agent("a")```',
    '`return agent("a")`',
    'return agent("a") // the end',
    'await agent("a");',
    '(async () => { return await agent("a") })();',
    'export const meta = { name: "x" }\nreturn agent("a")',
    'async function main() { console.log("hi"); return agent("a") }\nreturn main()',
    'const groups = await Promise.all([[], [() => agent("a")]].map(parallel)); return groups[1][0]',
    'const args = "a", log = 1; return agent(args, null)',
  ])('%j works', async (script) => {
    expect(await runScript(script)).toMatchObject({ status: 'completed', data: 'a' })
  })

  test.for([
    ['const n = 1\nasync function review() { return agent("a") }', /without a result; .* ends with return/],
    ['const n = 1\nn + 1', /without a result/],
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

  test.for([
    'async function main() {\n  const a = await agent("a")\n  return a\n}\n\nawait main(); // go',
    'const main = async () => agent("a")\nmain().catch(console.error)',
    'const meta = {}\n;(async () => {\n  return agent("a")\n})()',
    'const answer = await agent("a")\nanswer',
    '#!/usr/bin/env node\nconst n = 1\nasync function main() { return agent("a") }',
    'async function ({ agent, args }) { return agent(args.text) }',
    'export default async function (args) { return agent(args.text) }',
    'export const meta = {}\nexport default async (ctx) => ctx.agent(ctx.args.text)',
    'export default async function go({ text }) { return agent(text) }\nawait go(args)',
    'const a = await agent("a")\nexport default a',
    'import { agent, log } from "workflow"\nconst go = () => agent("a")\nexport { go as default }',
    'export default { meta: {}, async run({ agent }) { return agent("a") } }',
    '// Reviews.\n/* Then\n```js\nreports\n``` */\nexport const meta = {}\nexport const n = 1\nreturn agent("a")',
    'Script:\n```js\nreturn agent("a")\n```',
    'Here\'s the `script`:\r\n\r\n```js\r\nreturn agent("a")\r\n```\r\nWith:\n```json\n{}\n```\nDone.',
  ])('%j gives its result, and asks its agent once', async (script) => {
    const job = await runScript(script, { args: { text: 'a' } })
    expect(job).toMatchObject({ status: 'completed', data: 'a' })
    expect(job.provider.children).toHaveLength(1)
  })

  test('keeps the text of its strings, whatever they look like', async () => {
    const text = 'x\nexport default 1\nexport const a = 1;\nmain()'
    const script = `export const meta = {}\nconst text = \`${text}\`\nawait agent(text + '\`\`\`')`
    expect((await runScript(script)).data).toBe(`${text}\`\`\``)
  })

  test.for([
    'const all = []\nall.push(await agent("a"))\nall.push(await agent("b"))',
    'async function main() { await agent("a"); await agent("b") }\nmain()\nlog("begun")',
    'const run = (text) => agent(text)\nconst all = await pipeline(["a", "b"], run)',
  ])('%j returns nothing, and shows the answers', async (script) => {
    expect(await runScript(script)).toMatchObject({
      status: 'completed',
      data: null,
      detail: 'the script returned nothing',
      output: expect.stringMatching(/\nagent 1 answered: a\nagent 2 answered: b\nresult: null\n$/),
    })
  })

  test.for([
    ['await agent("a")\nawait agent("b")', 'completed'],
    ['const a = await agent("a"); return a.b.c', 'failed'],
  ])('%j shows the answer that is in no result', async ([script, status]) => {
    const output = expect.stringContaining('\nagent 1 answered: a\n')
    expect(await runScript(script)).toMatchObject({ status, output })
  })

  test.for([
    ['log(1)\nreturn (;', /\(line 2\)/],
    ['One:\n```js\nagent("a")\n```\nOr:\n```js\nagent("b")\n```', /2 code blocks/],
    ['Here it is:\n```js\nlog(1)\nreturn (;\n```', /\(line 2\)/],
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
