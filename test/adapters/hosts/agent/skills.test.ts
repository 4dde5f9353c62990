import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { scratchDirectory } from '../../../support/processes.js'
import { call } from './model.js'
import { quiet, startAgent, systemOf } from './support.js'

const skill = (fields, body = 'Run the tests.') => `---\n${fields}\n---\n${body}\n`
const plain = skill('name: release\ndescription: Cuts a release.')
const listed = (request) => systemOf(request).match(/^- .*/gm)

function folderWith(files) {
  const folder = scratchDirectory()
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content)
  }
  return folder
}

test('the model sees names and descriptions, and loads the instructions by name', async () => {
  const folder = folderWith({ 'release/SKILL.md': plain, 'README.md': 'No skill', 'assets/logo.txt': '' })
  const calls = ['release', '/Release', '../release'].map((name) => call('skill', { name }))
  const { say, requests } = await startAgent([calls], { skills: [folder] })
  await say('Go')
  expect(listed(requests[0])).toEqual(['- release: Cuts a release.'])
  expect(requests[0].body.messages[0].content).not.toContain('Run the tests.')
  const loaded = `The skill release. Paths in it are relative to ${join(folder, 'release')}.\n\nRun the tests.`
  expect(requests[1].results).toEqual([
    loaded,
    loaded,
    'no skill is named ../release; the skills are: release',
  ])
})

test('front matter is read as people save it', async () => {
  const cases = {
    windows: [`\uFEFF${skill('description: A b').replaceAll('\n', '\r\n')}`, 'A b'],
    spaced: ['\n\n--- \nDescription:   A b  \n\n---\t\nBody', 'A b'],
    colon: [skill('description: Use when: asked for #1,\n  or [more]'), 'Use when: asked for #1, or [more]'],
    folded: [skill('description: >-\n  A\n  b\nmetadata:\n  version: 1.0'), 'A b'],
    quoted: [skill('# mine\ndescription: "A \\"b\\"" # why'), 'A "b"'],
    pasted: [skill('description:\u00a0A\u00a0b'), 'A b'],
    below: [skill('description:\n  A b'), 'A b'],
    paragraphs: [skill('description: A b\n\n  Use when: c\nlicense: MIT'), 'A b Use when: c'],
    unindented: [skill('description: A b\n\nUse when: c\nlicense: MIT'), 'A b Use when: c'],
    next: [skill('description:\n  Use when: x'), 'Use when: x'],
    remark: [skill('name: remark # short\ndescription: A b\nargument-hint: [a] [b]'), 'A b'],
    offered: [skill('description: A b\ndisable-model-invocation: false # for now'), 'A b'],
    hinted: [skill('description: A b\nargument-hint: [file] [line]'), 'A b'],
    bodiless: ['---\ndescription: A b\n---', 'A b'],
    ruled: [skill('description: A --- b', 'One\n---\nTwo'), 'A --- b'],
  }
  const folder = folderWith({
    ...Object.fromEntries(Object.entries(cases).map(([name, [text]]) => [`${name}/SKILL.md`, text])),
    'number/skill.md': skill('name: 1.10\ndescription: no'),
    'manual/SKILL.md': skill('description: A b\ndisable-model-invocation: true'),
  })
  symlinkSync(join(folderWith({ 'release/SKILL.md': plain }), 'release'), join(folder, 'link'))
  const { say, requests } = await startAgent([], { skills: [folder] })
  await say('Go')
  const expected = Object.entries(cases).map(([name, [, description]]) => `- ${name}: ${description}`)
  expect(new Set(listed(requests[0]))).toEqual(
    new Set([...expected, '- 1.10: no', '- release: Cuts a release.']),
  )
})

test('a skill that its author kept for people is never offered, however loosely that is written', async () => {
  const lines = [
    'argument-hint: [env] [tag]\ndisable-model-invocation: true # people only',
    'disable-model-invocation: On',
    'disable-model-invocation:true',
    'disable-model-invocation:\n  true',
    '  disable-model-invocation: true',
    '"Disable_Model_Invocation" : "true"',
    'disable-model-invocation = true',
    'disableModelInvocation: ture',
  ]
  const files = lines.map((line, index) => [`s${index}/SKILL.md`, skill(`description: Deploys.\n${line}`)])
  const folder = folderWith({ ...Object.fromEntries(files), 'release/SKILL.md': plain })
  const { say, requests } = await startAgent([call('skill', { name: 'release' })], {
    ...quiet,
    skills: [folder],
  })
  writeFileSync(join(folder, 'release/SKILL.md'), skill(`description: A\n${lines[0]}`))
  await say('Go')
  expect(listed(requests[0])).toEqual(['- release: Cuts a release.'])
  expect(requests[1].last).toContain('kept for people')
})

test("skills are found in folders of categories, but not within another skill, and a link's loop ends", async () => {
  const folder = folderWith({
    'category/x/SKILL.md': skill('description: X'),
    'category/x/examples/y/SKILL.md': skill('description: Y'),
    'archive/release/SKILL.md': skill('description: Old.'),
    'release/SKILL.md': plain,
  })
  symlinkSync(folder, join(folder, 'category/loop'))
  const { say, requests, told } = await startAgent([], { ...quiet, skills: [folder] })
  await say('Go')
  expect(listed(requests[0])).toEqual(['- release: Cuts a release.', '- x: X'])
  expect(told('warning')).toMatchObject([{ message: expect.stringContaining('archive/release') }])
})

test('a broken skill is a warning that names its file, once for an agent and its children, and the others load', async () => {
  const broken = {
    a: ['# Only a title', 'must begin with front matter'],
    b: [skill('name: b'), 'has no description'],
    c: [skill('description: "unclosed\nname: c'), 'is not YAML'],
    d: [Buffer.from(`\uFEFF${plain}`, 'utf16le'), 'not UTF-8'],
    z: [plain, 'has the name release already'],
  }
  const files = Object.entries(broken).map(([name, [text]]) => [`${name}/SKILL.md`, text])
  const folder = folderWith({ ...Object.fromEntries(files), 'release/SKILL.md': plain })
  const { say, requests, told } = await startAgent(
    [call('subagent_spawn', { description: 'help', prompt: 'Go' })],
    { ...quiet, subagents: ['spawn'], skills: [join(folder, 'missing'), folder] },
  )
  await say('Go')
  expect(requests.map(listed)).toEqual(Array(3).fill(['- release: Cuts a release.']))
  expect(told('warning').map(({ message }) => message)).toEqual([
    expect.stringContaining(`${folder}/missing cannot be read`),
    ...Object.entries(broken).map(([name, [, why]]) =>
      expect.stringMatching(`${folder}/${name}/SKILL.md .*${String(why)}`),
    ),
  ])
})

test('a loaded skill stays whole through trims, summaries and a restart, and an oversized one is refused', async () => {
  const body = `Begin. ${'step '.repeat(600)}End.`
  const folder = folderWith({
    'a/SKILL.md': skill('description: A', body),
    'b/SKILL.md': skill('description: B', body.repeat(9)),
  })
  const options = { skills: [folder], contextTokens: 10_000 }
  const load = ['a', 'a', 'b'].map((name) => call('skill', { name }))
  const first = await startAgent(({ last }) => (last === 'Load' ? load : 'ok'), options)
  await first.say('Load')
  expect(first.requests[1].last).toContain('more than a third of the context window')
  for (let turn = 0; turn < 8; turn++) await first.say('word '.repeat(1500))
  expect(first.log.entries.filter(({ type }) => type === 'summary').length).toBeGreaterThan(1)
  const copies = ({ messages }) => JSON.stringify(messages).split(body).length - 1
  expect(
    first.requests.slice(1).filter((request) => request.tools.length > 0 && copies(request) === 0),
  ).toEqual([])
  await first.close()

  const { say, requests } = await startAgent([], { contextTokens: 10_000, log: first.log })
  await say('Again')
  expect(copies(requests.at(-1))).toBe(1)
})
