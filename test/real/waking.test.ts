import { spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { awaitFile, eventually, processesIn } from '../support/processes.js'
import { call, say, steeredModel } from './support/model.js'
import { personWith } from './support/set-up.js'

const runtimeEvent = '[xstate-jobs runtime event'

// A set-up takes seconds, so each client has one, and the guarantees are checked in turn.
test.for(['claude-code', 'codex'])(
  '%s hears of each ending once and in the right conversation, from its set-up to its removal',
  { timeout: 240_000 },
  async (name) => {
    const model = await steeredModel()
    const you = await personWith(name, model, ['--state', '~/state'])
    const scene = { name, model, you, ...stepsFor(model, you) }

    await anEndingWakesOnlyItsOwnWindowAndOnlyOnce(scene)
    await aResumedConversationIsWokenByItsPersistentJob(scene)
    await aRunWithoutAWindowIsHeldOnceByABuildAndNeverByADevServer(scene)
    await nothingIsLeftAfterRemoval(scene)
  },
)

async function anEndingWakesOnlyItsOwnWindowAndOnlyOnce({ name, you, jobs, build, turn, wake }) {
  const left = await you.openWindow()
  const right = await you.openWindow()
  const first = await turn(left, 'Build the left.', build(11), build(12))
  expect(JSON.stringify(first.body)).toContain('end your turn rather than wait')
  const kill = jobs('job_kill', { job_id: 'unwanted' })
  await turn(right, 'Build the right.', build(21), build(22, { name: 'unwanted' }), kill)

  const { news } = await wake(left, 11)
  // Codex gives the text to the model as the person's own message.
  if (name === 'codex') expect(news).not.toMatch(/errors: 42|secret label/)
  else expect(news).toContain('errors: 42')
  await wake(right, 21)
  await wake(left, 12)

  // A call would carry any notice that is still owed.
  const toldIn = async (window) => {
    const { body } = await turn(window, 'Is that all?', jobs('bash', { command: 'true' }))
    return endingsIn(JSON.stringify(body))
  }
  expect(await toldIn(left)).toEqual([11, 12])
  expect(await toldIn(right)).toEqual([21])
  await left.quit()
  await you.leave(right)
}

async function aResumedConversationIsWokenByItsPersistentJob({ you, jobs, build, turn, wake }) {
  const before = await you.openWindow()
  await turn(before, 'Build for long.', build(31, { name: 'lasting', persist: true }))
  await you.leave(before)

  const resumed = await you.resume()
  const { body, result } = await turn(resumed, 'How is it going?', jobs('job_list'))
  expect(JSON.stringify(body)).toContain('Build for long.')
  expect(JSON.stringify(body)).not.toContain('You have inherited')
  expect(result).toContain('(lasting) [bash] running')
  await wake(resumed, 31)
  await you.leave(resumed)
}

async function aRunWithoutAWindowIsHeldOnceByABuildAndNeverByADevServer({ model, you, jobs, build }) {
  const run = you.ask('Serve and build.')
  const devServer = jobs('bash', { command: 'echo up; sleep 600', ready: { pattern: 'up' } })
  const serving = await model.reply(await model.next(), devServer)
  expect(serving.result).toContain('ready')
  const building = await model.reply(serving, build(41))
  const [, id] = /started background job (bash-\d+)/.exec(building.result)

  const held = await model.reply(building, say('I am done.'))
  expect(held.news).toContain(runtimeEvent)
  expect(held.news).toContain(`background jobs unfinished: ${id}.`)
  held.answer(say('The build did not finish.'))
  expect(await run).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('did not finish') })
  expect(model.requests.at(-1)).toBe(held)
}

async function nothingIsLeftAfterRemoval({ you, turn }) {
  const servers = async () => (await you.run(['mcp', 'list'])).stdout
  expect(await servers()).toContain('jobs')
  await you.setup(['--remove'])
  expect(await servers()).toContain('No MCP servers')

  const window = you.open()
  const { body } = await turn(window, 'Are you alone?')
  expect(JSON.stringify(body)).not.toMatch(/job_wait|runtime event/)
  await you.leave(window)
  // Codex keeps its daemon's updater running.
  const commands = () => processesIn(you.cwd).map((pid) => spawnSync('cat', [`/proc/${pid}/cmdline`]).stdout)
  await eventually(() =>
    commands()
      .map(String)
      .filter((words) => !words.includes('pid-update-loop')),
  ).toEqual([])
}

/** Each build has an exit code of its own, by which the test knows it. */
function stepsFor(model, you) {
  const jobs = (tool, input?) => call(tool, input, you.server)

  function build(exitCode, more = {}) {
    const command = `${awaitFile(`end-${exitCode}`)}; echo "errors: $((6 * 7))"; exit ${exitCode}`
    return jobs('bash', { command, description: 'secret label', run_in_background: true, ...more })
  }

  async function endTurn(window, request) {
    const words = `That was request ${model.requests.indexOf(request)}.`
    request.answer(say(words))
    await window.shows(words)
    await eventually(window.screen).not.toContain('esc to interrupt')
    expect(window.screen()).not.toMatch(/hook (failed|error)/i)
    return request
  }

  /** A whole turn, in which the model makes these calls. It gives the turn's last request. */
  async function turn(window, prompt, ...calls) {
    await window.submit(prompt)
    let request = await model.next()
    expect(request.news).toContain(prompt)
    for (const answer of calls) request = await model.reply(request, answer)
    return endTurn(window, request)
  }

  /** Ends a build, and gives the request of the turn that this opens in the window. */
  async function wake(window, exitCode) {
    writeFileSync(join(you.cwd, `end-${exitCode}`), '')
    const request = await model.next()
    expect(request.news).toContain(runtimeEvent)
    expect(endingsIn(request.news)).toEqual([exitCode])
    return endTurn(window, request)
  }

  return { jobs, build, turn, wake }
}

function endingsIn(text) {
  return [...text.matchAll(/ finished\b.{0,40}?exit code:? (\d+)/g)].map(([, code]) => Number(code))
}
