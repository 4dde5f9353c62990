import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, rmSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { execa } from 'execa'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import { eventually, isAlive, root, scratchDirectory } from '../support/processes.js'
import { programs, releasedPrograms } from './pages.js'

const withheld =
  'xstate-jobs: commands do not get these variables, which look like credentials: OPENAI_API_KEY; the option passEnv passes one on\n'

const chats = [...programs, ...releasedPrograms]
  .map(({ path }) => path)
  .filter((path) => path.endsWith('/chat.ts'))

// Inside the package, so that 'xstate-jobs' resolves to the build by self-reference.
const built = join(root, 'test/docs/dist')
afterAll(() => rmSync(built, { recursive: true }))
beforeAll(async () => {
  const flags = ['--ignoreConfig', '--noCheck', '--noResolve', '--module', 'nodenext', '--rootDir', '.']
  await execa('tsc', [...flags, '--outDir', built, ...chats], { cwd: root, preferLocal: true })
}, 120_000)

const says = (content) => ({ content })
const runs = (command, more = {}) => ({
  tool_calls: [
    { index: 0, id: 'call', function: { name: 'bash', arguments: JSON.stringify({ command, ...more }) } },
  ],
})
const inBackground = (command) => runs(command, { run_in_background: true })

/** An OpenAI-compatible endpoint that streams the replies in order. One with `error` is a refusal. */
async function endpoint(replies) {
  const requests = []
  const answer = async (request, response) => {
    requests.push({ url: request.url, key: request.headers.authorization, ...(await json(request)) })
    const delta = replies.shift()
    if (delta.error) return void response.writeHead(401).end(JSON.stringify(delta))
    const choices = [{ delta, finish_reason: delta.tool_calls ? 'tool_calls' : 'stop' }]
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    response.end(
      `data: ${JSON.stringify({ choices, usage: { prompt_tokens: 12, completion_tokens: 3 } })}\n\ndata: [DONE]\n\n`,
    )
  }
  const server = createServer((request, response) => void answer(request, response))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { requests, url: `http://127.0.0.1:${server.address().port}/v1` }
}

async function startChat(replies, { flags = [], program = chats[0] } = {}) {
  const { requests, url } = await endpoint(replies)
  const home = scratchDirectory()
  const settings = { OPENAI_BASE_URL: url, OPENAI_API_KEY: 'dummy', OPENAI_MODEL: 'scripted' }
  const env = { PATH: process.env.PATH, HOME: home, ...settings }
  const child = spawn(process.execPath, [join(built, program.replace(/ts$/, 'js')), ...flags], {
    cwd: home,
    env,
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  const closed = once(child, 'close')
  const printed = { stdout: '', stderr: '' }
  for (const name of Object.keys(printed)) child[name].on('data', (chunk) => (printed[name] += chunk))
  return {
    home,
    printed,
    requests,
    type: (line) => child.stdin.write(`${line}\n`),
    shows: (text) => eventually(() => printed.stdout).toContain(text),
    told: () => requests.at(-1).messages.at(-1).content,
    async quit() {
      child.stdin.end()
      expect(await closed).toEqual([0, null])
    },
  }
}

test('the chat answers piped input, from the endpoint, key and model in the environment', async () => {
  const chat = await startChat([says('Hello there.')])
  chat.type('  \nHello')
  await chat.quit()

  expect(chat.printed).toEqual({
    stdout: expect.stringContaining('Hello there.\n[12 in, 3 out]'),
    stderr: withheld,
  })
  expect(chat.requests).toMatchObject([
    { url: '/v1/chat/completions', key: 'Bearer dummy', model: 'scripted' },
  ])
  expect(chat.told()).toBe('Hello')
})

test('each command waits for the person, and runs only after a yes', async () => {
  const answers = Object.entries({ y: true, ' Yes ': true, '': false, n: false, 'you must not': false })
  const chat = await startChat(
    answers.flatMap((_, turn) => [runs(`touch made-${turn}`), says(`Over ${turn}.`)]),
  )

  for (const [turn, [answer, allowed]] of answers.entries()) {
    const made = () => existsSync(join(chat.home, `made-${turn}`))
    chat.type('Make it')
    await chat.shows(`Allow bash {"command":"touch made-${turn}"}? [y/N]`)
    expect(made()).toBe(false)

    chat.type(answer)
    await chat.shows(`Over ${turn}.`)
    expect(made(), `after "${answer}"`).toBe(allowed)
    expect(chat.told()).toContain(allowed ? 'exit code: 0' : 'denied')
  }
  await chat.quit()
})

test('the end of input denies the open question and every later one', async () => {
  const chat = await startChat([runs('touch made'), runs('touch made'), says('Over.')])
  chat.type('Make it')
  await chat.shows('[y/N]')
  await chat.quit()

  expect(chat.printed.stdout).toContain('Over.')
  expect(existsSync(join(chat.home, 'made'))).toBe(false)
})

test("an endpoint's error is shown, and the chat goes on", async () => {
  const chat = await startChat([{ error: { message: 'Incorrect API key' } }, says('Better now.')])
  chat.type('Hello')
  await chat.shows('[failed] Incorrect API key')
  chat.type('Again')
  await chat.shows('Better now.')
  await chat.quit()
  expect(chat.printed.stderr).toBe(withheld)
})

test.for(chats)('a job that ends wakes the chat of %s', async (program) => {
  const command = 'until [ -e go ]; do sleep 0.02; done'
  const chat = await startChat([inBackground(command), says('Started.'), says('It has ended.')], { program })
  chat.type('Start it')
  await chat.shows('[y/N]')
  chat.type('y')
  await chat.shows('Started.')
  await execa('touch', ['go'], { cwd: chat.home })

  await chat.shows('It has ended.')
  expect(chat.told()).toMatch(/background job bash-1 .* finished/)
  await chat.quit()
})

test('--inspect shows agent, registry and job in one tree, and quitting stops the job', async () => {
  const chat = await startChat([inBackground('echo $$ > pid; exec sleep 60'), says('Started.')], {
    flags: ['--inspect'],
  })
  chat.type('Start it')
  await chat.shows('[y/N]')
  chat.type('y')
  await chat.shows('Started.')

  const [url] = /http:\/\/127\.0\.0\.1:\S+/.exec(chat.printed.stderr)
  const { events } = await (await fetch(`${url}stately`)).json()
  const actors = new Map(events.map((actor) => [actor.sessionId, actor]))
  const pathOf = ({ parentId, definition }) =>
    `${parentId ? pathOf(actors.get(parentId)) : ''}/${JSON.parse(definition).id}`
  // The job runs under its plugin's share of the agent's owner, and has a mirror below the agent.
  expect(events.map(pathOf)).toEqual(
    expect.arrayContaining(['/chat/registry/owner/owner/job', '/chat/agent/owner/job']),
  )
  expect(events.filter(({ parentId }) => !parentId)).toHaveLength(1)
  expect(await (await fetch(`${url}jobs`)).text()).toContain('exec sleep 60')

  const pid = () => Number(readFileSync(join(chat.home, 'pid'), 'utf8'))
  await eventually(pid).toBeGreaterThan(0)
  expect(isAlive(pid())).toBe(true)
  await chat.quit()
  expect(isAlive(pid())).toBe(false)
  expect(chat.requests).toHaveLength(2)
})
