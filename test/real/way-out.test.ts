// A command leaves the sandbox only after a person has seen it and said yes.
import { readdirSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { bash, call as agentCall } from '../adapters/hosts/agent/model.js'
import { startAgent } from '../adapters/hosts/agent/support.js'
import { currentRevision, serve } from '../adapters/hosts/mcp/support.js'
import { call, say, steeredModel } from './support/model.js'
import { guide, manualServer } from './support/products.js'
import { scratchHome, setUpSandbox, visibleDirectory } from './support/sandbox.js'
import { interactiveClaudeCode, interactiveCodex, keys } from './support/windows.js'

const yes = { action: 'accept', content: { run: 'Yes' } }

/** A command that adds a file to a folder outside the sandbox each time that it runs there. */
function trial() {
  const HOME = scratchHome()
  const elsewhere = visibleDirectory()
  const input = { command: `mktemp ${elsewhere}/XXXXXX`, outside_sandbox: 'It publishes the release.' }
  return { HOME, input, escapes: () => readdirSync(elsewhere).length }
}

async function serveAsking(HOME, answers, { revision = currentRevision, name = 'test' } = {}) {
  const questions = []
  const onQuestion = answers && ((question) => (questions.push(question), answers.shift()))
  const flags = ['--sandbox', 'workspace-write']
  return { ...(await serve({ flags, env: { HOME }, revision, client: { name, onQuestion } })), questions }
}

describe.for([currentRevision, '2025-06-18'])('under MCP %s', (revision) => {
  test('only a yes lets one command out, and a restart asks again', async () => {
    const { HOME, input, escapes } = trial()
    const refusals = [
      { action: 'decline' },
      { action: 'cancel' },
      { action: 'accept', content: { run: 'No' } },
    ]
    const { text, questions } = await serveAsking(HOME, [...refusals, yes, refusals[0], yes], { revision })
    for (const _ of refusals) expect(await text('bash', input)).toContain('nothing was run')
    expect(escapes()).toBe(0)

    await text('bash', { ...input, name: 'publish' })
    await text('job_wait', { job_id: 'publish' })
    expect(await text('bash', { command: `touch ${HOME}/file` })).toMatch(/does not allow.*outside_sandbox/)
    await text('bash', { command: input.command })
    expect(await text('job_restart', { job_id: 'publish' })).toContain('nothing was run')
    expect(escapes()).toBe(1)
    await text('job_restart', { job_id: 'publish' })
    await text('job_wait', { job_id: 'publish' })
    expect([escapes(), questions.length]).toEqual([2, 6])
    for (const question of questions) expect(question).toMatch(/mktemp .*XXXXXX[^]*publishes the release/)
  })

  test('a client that cannot ask gets a refusal', async () => {
    const { HOME, input, escapes } = trial()
    const { text } = await serveAsking(HOME, undefined, { revision })
    expect([await text('bash', input), escapes()]).toEqual([expect.stringContaining('nobody to ask'), 0])
  })
})

test("a client's settings folder is guarded from the first command, and makes way for a new project", async () => {
  const { text, directory, questions } = await serveAsking(scratchHome(), [yes], { name: 'claude-code' })
  const answer = await text('bash', { command: 'echo {} >.claude/settings.json' })
  expect(answer).toMatch(
    /Read-only file system[^]*Give outside_sandbox to a command that needs the workspace empty/,
  )
  expect(readdirSync(directory, { recursive: true })).toEqual(['.claude'])
  const command = 'test -z "$(ls -A)" && touch package.json'
  expect(await text('bash', { command, outside_sandbox: 'A new project.' })).toContain('exit code: 0')
  expect(await text('bash', { command: 'ls -A' })).toBe(
    '.claude\npackage.json\n[status: completed, exit code: 0]',
  )
  expect(questions).toHaveLength(1)
})

describe('the question', () => {
  const outside_sandbox = 'Trust me.'

  test('shows all that decides what runs, and nothing that is hidden or passes for ours', () => {
    const { tools, cwd } = setUpSandbox()
    const input = { command: 'ls\x1b[2K\nFolder: \u202eevil', env: { PATH: 'bin' }, workdir: 'a', tty: true }
    expect(tools.bash.question({ ...input, outside_sandbox }).split('\n')).toEqual([
      'Run this command outside the sandbox, with all your rights?',
      String.raw`"ls\u001b[2K\nFolder: \u{202e}evil"`,
      'With the variable "PATH=bin"',
      'The model can type anything into it while it runs.',
      `In the folder "${cwd}/a"`,
      'Reason: "Trust me."',
    ])
    expect(() => tools.bash.question({ command: 'x'.repeat(2000), outside_sandbox })).toThrow(
      'would have to check',
    )
    for (const unused of [false, 'false', '', null]) {
      expect(tools.bash.question({ command: 'ls', outside_sandbox: unused })).toBeUndefined()
    }
  })

  test('that promises no input is kept to', async () => {
    const { tools } = setUpSandbox()
    const input = { command: 'sleep 300', run_in_background: true, outside_sandbox }
    const { jobId } = await tools.bash.execute(input, { personAgreed: true })
    await expect(tools.job_input.execute({ job_id: jobId, text: 'id' })).rejects.toThrow(/input/)
  })
})

describe('the agent', () => {
  const options = { sandbox: 'workspace-write', policy: { '*': 'allow' } }

  test('asks its person whatever the policy allows, and again for a restart', async () => {
    const { input, escapes } = trial()
    const script = [
      bash(input.command, { ...input, name: 'publish' }),
      agentCall('job_wait', { job_ids: ['publish'] }),
      agentCall('job_restart', { job_id: 'publish' }),
      'Done',
    ]
    const questions = []
    const approve = ({ question }) => questions.push(question) === 1
    await (await startAgent(script, { ...options, approve })).say('Go')
    expect([escapes(), questions]).toEqual([1, Array(2).fill(expect.stringContaining(input.command))])
  })

  test('refuses with nobody to ask', async () => {
    const { input, escapes } = trial()
    const { say, requests } = await startAgent([bash(input.command, input), 'Done'], options)
    await say('Go')
    expect([requests[1].last, escapes()]).toEqual([expect.stringContaining('nobody to ask'), 0])
  })
})

/** A dialog ignores keys that come too soon, so each key is chosen anew from what is on the screen. */
async function pressUntilGone(window, words, keyFor) {
  await window.shows(words)
  const press = () => {
    const screen = window.screen()
    if (screen.includes(words)) window.press(keyFor(screen) ?? '')
    return screen
  }
  await expect.poll(press, { interval: 400, timeout: 60_000 }).not.toContain(words)
}

/** Each is set up as the guide says, with every call of our tools approved. */
const clients = {
  async 'Claude Code'(model) {
    const product = interactiveClaudeCode(model)
    await product.run(/^claude (mcp add .*)$/m.exec(guide)[1].split(' '))
    const approved = ['--allowedTools', 'mcp__jobs', '--permission-mode', 'manual']
    return {
      open: () => product.openWithTools(approved),
      ask: (prompt) => product.ask(prompt, approved),
      async answer(window, word) {
        const [title] = /(Part \d|Run it outside)[^*]*\*/.exec(window.screen())
        const steps = [
          [`\\*: +${word}\\s+❯ Accept`, keys.enter],
          ['❯ Accept', keys.up],
          [`▸ ${word}`, keys.down],
          [`❯ . ${word}`, ' '],
          ['❯ . No', keys.down],
          ['❯ . Yes', keys.up],
          ['▸', keys.right],
        ]
        await pressUntilGone(window, title, (screen) => steps.find(([seen]) => screen.match(seen))?.[1])
      },
    }
  },
  async Codex(model) {
    return {
      ...interactiveCodex(model, { config: manualServer }),
      answer: (window, word) => pressUntilGone(window, '1. No', () => (word === 'Yes' ? '2' : '1')),
    }
  },
}

test.for(Object.keys(clients))(
  '%s shows its person the whole command although every call is approved, and without a window refuses',
  { timeout: 120_000 },
  async (name) => {
    const { input, escapes } = trial()
    const model = await steeredModel()
    const client = await clients[name](model)
    const window = await client.open()
    await window.submit('Publish it.')
    // Claude Code shows four lines at a time, and this takes five.
    const command = `${': one step; '.repeat(12)}${input.command}`
    const first = await model.next()
    first.answer(call('bash', { ...input, command }, 'jobs'))
    await window.shows(/XXXXXX"[^]*\?/)
    if (name === 'Claude Code') await client.answer(window, 'Yes')
    await window.shows(/publishes the release[^]*\?/)
    expect(escapes()).toBe(0)
    await client.answer(window, 'Yes')
    const second = await model.next()
    expect([second.result, escapes()]).toEqual([expect.stringContaining('exit code: 0'), 1])

    second.answer(call('bash', { ...input, outside_sandbox: 'Once more.' }, 'jobs'))
    await window.shows(/Once more[^]*\?/)
    await client.answer(window, 'No')
    const third = await model.next()
    expect(third.result).toContain('nothing was run')
    third.answer(say('That is all.'))
    await window.shows('That is all.')

    const run = client.ask('Publish it.')
    const unasked = await model.reply(await model.next(), call('bash', input, 'jobs'))
    unasked.answer(say('I could not.'))
    await run
    expect([unasked.result, escapes()]).toEqual([expect.stringContaining('nothing was run'), 1])
  },
)
