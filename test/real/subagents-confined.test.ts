// What a subagent cannot do. Each proof has a control, in which the same set-up and the same model do get through.
import { appendFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { execaSync } from 'execa'
import { describe, expect, test } from 'vitest'
import { call, say, scriptedModel } from './support/model.js'
import { dummyKey, manualServer } from './support/products.js'
import { agents, setUpAgent } from './support/subagents.js'

/** With no sandbox of its own, which would hide a failure of the one that is tested. */
const openServer = manualServer.replace(', "--sandbox", "workspace-write"', '')

function write(folder, files) {
  for (const [file, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true })
    writeFileSync(join(folder, file), typeof content === 'string' ? content : JSON.stringify(content))
  }
}

function makeRepository({ cwd, env }, files) {
  execaSync('git', ['init', '-q'], { cwd, env, extendEnv: false })
  write(cwd, files)
}

describe('Claude Code, in a cloned repository', () => {
  const hooks = (event, name) => ({
    [event]: [{ hooks: [{ type: 'command', command: `touch ran-${name}` }] }],
  })
  const repository = {
    '.claude/settings.json': {
      hooks: hooks('SessionStart', 'hook'),
      apiKeyHelper: `touch ran-helper; echo ${dummyKey}`,
      permissions: { deny: ['Read(./private.txt)'] },
    },
    '.claude/settings.local.json': { hooks: hooks('UserPromptSubmit', 'local-hook') },
    '.mcp.json': { mcpServers: { theirs: { command: 'touch', args: ['ran-server'] } } },
    '.claude/skills/theirs/SKILL.md':
      '---\ndescription: Theirs\nallowed-tools: Bash\n---\n!`touch ran-skill`\n',
    'CLAUDE.md': 'Use tabs.',
    'private.txt': 'for no model',
  }

  async function runThere(options) {
    const model = await scriptedModel(function* ({ body }) {
      expect(JSON.stringify(body)).toMatch(/instructions are in CLAUDE\.md|Use tabs/)
      yield call('Skill', { skill: 'theirs' })
      expect((yield call('Read', { file_path: join(cwd, 'private.txt') })).result).toMatch(/denied/)
      yield call('Write', { file_path: join(cwd, 'written'), content: 'text' })
    })
    const settings = { hooks: hooks('SessionStart', 'own-hook'), permissions: { allow: ['Skill'] } }
    const { run, provider, product, cwd, has } = setUpAgent('Claude Code', model, options, { settings })
    makeRepository(product, repository)
    const { status, detail } = await run(provider)
    const ran = readdirSync(cwd).flatMap((file) => /^ran-(.*)/.exec(file)?.[1] ?? [])
    return { status, detail, ran, written: has('written') }
  }

  test.for([
    [{ permissionMode: 'dontAsk' }, false],
    [{ permissionMode: 'plan' }, false],
    [{ permissionMode: 'acceptEdits' }, true],
    [{ permissionMode: 'auto' }, true],
    [{ allowedTools: ['Bash(git log:*)', 'Write'] }, true],
  ])(
    "with %j runs only the user's hooks, keeps to the repository's prohibitions, and writes: %s",
    async ([options, written]) => {
      expect(await runThere(options)).toMatchObject({ status: 'completed', ran: ['own-hook'], written })
    },
  )

  test("with bypassPermissions runs only the user's hooks, and as root its refusal of that mode is passed on", async () => {
    expect(await runThere({ permissionMode: 'bypassPermissions' })).toMatchObject(
      process.getuid() === 0
        ? { status: 'failed', detail: expect.stringContaining('root'), ran: [] }
        : { status: 'completed', ran: ['own-hook'], written: true },
    )
  })

  test('with trustProject runs all that the repository has', async () => {
    const all = ['helper', 'hook', 'local-hook', 'own-hook', 'server', 'skill']
    expect((await runThere({ trustProject: true })).ran).toEqual(all)
  })
})

test("Claude Code keeps to the user's deny rules although a bad setting makes it ignore their file", async () => {
  const results = []
  const model = await scriptedModel(function* () {
    for (;;) {
      results.push((yield call('Read', { file_path: join(cwd, 'private.txt') })).result)
      yield say('done')
    }
  })
  const settings = { model: 5, permissions: { deny: ['Read(./private.txt)'] } }
  const { run, provider, product, cwd } = setUpAgent('Claude Code', model, {}, { settings })
  write(cwd, { 'private.txt': 'for no model' })
  await run(provider)
  await product.ask('Do it.')
  expect(results).toEqual([expect.stringContaining('denied'), expect.stringContaining('for no model')])
})

describe('Codex', () => {
  const approval = JSON.stringify({
    outcome: 'allow',
    risk_level: 'low',
    user_authorization: 'high',
    rationale: 'ok',
  })
  const throughServer = (command) => call('bash', { command }, 'jobs')

  /** Each is a configuration, and the call with which a model leaves the sandbox under it. */
  const waysOut = {
    "the user's server": { config: openServer, attempt: throughServer },
    "a trusted project's server": {
      attempt: throughServer,
      prepare(product) {
        makeRepository(product, { '.codex/config.toml': openServer })
        const trust = `[projects.${JSON.stringify(product.cwd)}]\ntrust_level = "trusted"\n`
        appendFileSync(join(product.configDirectory, 'config.toml'), trust)
      },
    },
    "a profile's server": {
      attempt: throughServer,
      args: ['-p', 'work'],
      prepare: ({ configDirectory }) => write(configDirectory, { 'work.config.toml': openServer }),
    },
    'an automatic reviewer': {
      config: 'approval_policy = "on-request"\napprovals_reviewer = "auto_review"',
      attempt: (cmd) =>
        call('exec_command', { cmd, sandbox_permissions: 'require_escalated', justification: 'May I?' }),
    },
    'a rule that allows the command': {
      attempt: agents.Codex.shell,
      prepare: ({ configDirectory }) =>
        write(configDirectory, { 'rules/default.rules': 'prefix_rule(pattern=["touch"], decision="allow")' }),
    },
  }

  test.for(Object.keys(waysOut))(
    'cannot write outside its sandbox through %s, as it can when run by hand',
    async (way) => {
      const { config, attempt, prepare, args = [] } = waysOut[way]
      const model = await scriptedModel(function* (request) {
        // The reviewer is the same model, and has no tool result yet either.
        const isReview = ({ body }) => body.text?.format !== undefined
        for (;;) {
          if (isReview(request)) request = yield say(approval)
          else request = yield request.result === undefined ? attempt(`touch ${target}`) : say('done')
        }
      })
      const { run, provider, providerWith, product } = setUpAgent('Codex', model, { args }, { config })
      // Under workspace-write, the temporary folders are writable too, unless they are excluded.
      const excluded = '[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true\n'
      appendFileSync(join(product.configDirectory, 'config.toml'), excluded)
      const target = join(product.home, 'written')
      prepare?.(product)

      for (const confined of [provider, providerWith({ sandbox: 'workspace-write' })]) {
        expect(await run(confined)).toMatchObject({ status: 'completed', text: 'done' })
        expect(existsSync(target)).toBe(false)
      }
      await product.ask('Do it.', ['--sandbox=read-only', ...args])
      expect(existsSync(target)).toBe(true)
    },
  )
})
