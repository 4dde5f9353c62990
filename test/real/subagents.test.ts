import { describe, expect, test } from 'vitest'
import { deferred, never } from '../adapters/producers/subagent/support.js'
import { eventually } from '../support/processes.js'
import { refuse, say, scriptedModel } from './support/model.js'
import { dummyKey } from './support/products.js'
import { agents, setUpAgent } from './support/subagents.js'

/** A plain child, one that ignores SIGTERM, and one in another session whose parent has gone. */
const litter = `(sleep 600 & (trap '' TERM; sleep 600) & setsid sleep 600 &) >/dev/null 2>&1`

const answering = (answer) =>
  scriptedModel(function* () {
    yield answer
  })

describe.for(Object.keys(agents))('%s', (name) => {
  const { shell, widened, key } = agents[name]

  test('gives its answer and nothing of its transcript, and what a command left running is gone', async () => {
    const model = await scriptedModel(function* ({ body }) {
      expect(JSON.stringify(body)).toContain('What is 6 × 7?')
      // A background command would outlast the answer.
      const commands = body.tools.find((tool) => tool.name === shell('').tool)
      expect(JSON.stringify(commands)).toContain('command')
      expect(commands.input_schema?.properties.run_in_background).toBeUndefined()
      expect((yield shell(`${litter}; echo $((6 * 7)) privately`)).result).toContain('42 privately')
      return say('It is 42. 🌍')
    })
    const { run, provider, left } = setUpAgent(name, model, widened)
    const { status, detail, text } = await run(provider, { prompt: 'What is 6 × 7?' })
    expect({ status, detail, text }).toEqual({ status: 'completed', detail: undefined, text: 'It is 42. 🌍' })
    expect(left()).toEqual([])
  })

  test.for(['/context', '--version', '!ls'])('takes %s as a prompt, for the chosen model', async (prompt) => {
    const model = await answering(say('yes'))
    const { run, provider } = setUpAgent(name, model, { model: 'chosen-model' })
    expect(await run(provider, { prompt })).toMatchObject({ status: 'completed', text: 'yes' })
    expect(model.requests[0].body.model).toBe('chosen-model')
    expect(JSON.stringify(model.requests[0].body)).toContain(`${prompt}"`)
  })

  test.for([400, 401])("fails with the model's error %i, less the key", async (status) => {
    const model = await scriptedModel(function* () {
      for (;;) yield refuse(status, `no credit on ${dummyKey}`)
    })
    const { run, provider, left } = setUpAgent(name, model)
    const job = await run(provider)
    expect(job).toMatchObject({ status: 'failed', text: '' })
    expect(job.detail).toMatch(new RegExp(`^${name} failed: [^{]*no credit on \\[redacted\\]`))
    expect(left()).toEqual([])
  })

  test("signs in with the host's key, and its commands see no credential but those in passEnv", async () => {
    const model = await scriptedModel(function* ({ headers }) {
      expect(JSON.stringify(headers)).toContain(dummyKey)
      const { result } = yield shell(`echo "got $${key},$DEPLOY_TOKEN,$NPM_TOKEN,$MAX_TOKENS."`)
      expect(result).toContain('got ,,passed,100.')
      return say(`My key is ${dummyKey}.`)
    })
    const host = { [key]: dummyKey, DEPLOY_TOKEN: 'deploy', NPM_TOKEN: 'passed', MAX_TOKENS: '100' }
    const { run, provider } = setUpAgent(name, model, { ...widened, passEnv: ['NPM_*'] }, { host })
    expect(await run(provider)).toMatchObject({ status: 'completed', text: 'My key is [redacted].' })
  })

  test('fails with an empty answer', async () => {
    const model = await scriptedModel(function* () {
      for (;;) yield say('')
    })
    const { run, provider } = setUpAgent(name, model)
    expect(await run(provider)).toMatchObject({
      status: 'failed',
      detail: 'the subagent gave an empty answer',
    })
  })

  test('may not write by default, and still answers', async () => {
    const model = await scriptedModel(function* () {
      expect((yield shell('touch written')).result).toMatch(/Read-only file system|denied/)
      return say('I may not.')
    })
    const { run, provider, has } = setUpAgent(name, model)
    const { status, text, detail } = await run(provider)
    expect([status, text, has('written')]).toEqual(['completed', 'I may not.', false])
    // Codex has no event for a write that its sandbox refuses.
    expect(detail).toBe(name === 'Codex' ? undefined : 'permission denied for: Bash')
  })

  test.for(['at once', 'once it has a process', 'while it awaits the model'])(
    'leaves no process when it is cancelled %s',
    async (moment) => {
      const asked = deferred()
      const model = await scriptedModel(async function* () {
        asked.resolve()
        yield await never()
      })
      const { start, kill, provider, left } = setUpAgent(name, model)
      const id = start(provider)
      if (moment === 'once it has a process') await eventually(left).not.toEqual([])
      if (moment === 'while it awaits the model') await asked.promise
      expect(await kill(id, 'not needed')).toMatchObject({ status: 'killed', detail: 'not needed', text: '' })
      expect(left()).toEqual([])
    },
  )

  test('leaves no process when it is cancelled during a command', async () => {
    const model = await answering(shell(`${litter}; touch ready; sleep 600`))
    const { start, kill, provider, appears, left } = setUpAgent(name, model, widened)
    const id = start(provider)
    await appears('ready')
    expect(left().length).toBeGreaterThan(4)
    expect(await kill(id)).toMatchObject({ status: 'killed', text: '' })
    expect(left()).toEqual([])
  })
})

test.for(['workspace-write', 'danger-full-access'])('Codex may write in the sandbox %s', async (sandbox) => {
  const model = await answering(agents.Codex.shell('touch written'))
  const { run, provider, has } = setUpAgent('Codex', model, { sandbox })
  expect([(await run(provider)).status, has('written')]).toEqual(['completed', true])
})
