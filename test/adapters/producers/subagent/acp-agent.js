// An agent on the ACP SDK. The first word of the prompt chooses what it does.
import { spawn } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { Readable, Writable } from 'node:stream'
import * as acp from '@agentclientprotocol/sdk'

const { agent, client } = acp.methods
const [quirk] = process.argv.slice(2)
const hang = () => new Promise(() => setInterval(() => {}, 1000))
let directory
let model = 'small-1'

const small = { value: 'small-1', name: 'Small' }
const large = { value: 'large-2', name: 'Large' }
const modelLists = {
  models: [small, large],
  'grouped-models': [{ group: 'all', name: 'All', options: [small, large] }],
}
const configOptions = modelLists[quirk] && [
  { id: 'verbose', name: 'Verbose', type: 'boolean', currentValue: false },
  {
    id: 'engine',
    name: 'Model',
    category: 'model',
    type: 'select',
    currentValue: model,
    options: modelLists[quirk],
  },
]

const behaviours = {
  echo: ({ say, rest }) => say(rest),
  where: ({ say }) => say(directory),
  model: ({ say }) => say(model),
  silent() {},
  async count({ say }) {
    for (let number = 1; number <= 500; number++) await say(`${number} `)
  },
  async work({ say, update }) {
    await update({ sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'thinking' } })
    await say('Let me look.')
    await update({ sessionUpdate: 'tool_call', toolCallId: 'call-1', title: 'look' })
    await say('Found ')
    await say('it.')
  },
  async messages({ update, rest }) {
    for (const [messageId, text] of JSON.parse(rest)) {
      await update({ sessionUpdate: 'agent_message_chunk', messageId, content: { type: 'text', text } })
    }
  },
  async ask({ say, peer, sessionId, rest }) {
    const options = rest.split(' ').map((kind) => ({ kind, name: kind, optionId: kind }))
    const request = { sessionId, toolCall: { toolCallId: 'call-1' }, options }
    const { outcome } = await peer.request(client.session.requestPermission, request)
    await say(outcome.optionId ?? outcome.outcome)
  },
  async stop({ say, rest }) {
    await say('half an answer')
    return rest
  },
  fail() {
    throw new Error(`no credit left on ${process.env.AGENT_KEY}`)
  },
  crash() {
    console.error('out of memory')
    process.exit(7)
  },
  async litter({ say }) {
    spawn('sleep', ['300'], { detached: true, stdio: 'ignore' }).unref()
    await say('done')
  },
  async babble({ say, update }) {
    await say('done')
    const thought = { sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: 'and also' } }
    setInterval(() => update(thought).catch(() => {}), 1).unref()
  },
  hang() {
    spawn('sleep', ['300'], { detached: true, stdio: 'ignore' })
    writeFileSync('ready', '')
    return hang()
  },
}

if (quirk === 'banner') console.log('Welcome to the agent!')

acp
  .agent({ name: 'test' })
  .onRequest(agent.initialize, async () => {
    if (quirk === 'slow-start') await behaviours.hang()
    return { protocolVersion: quirk === 'newer' ? 99 : acp.PROTOCOL_VERSION, agentCapabilities: {} }
  })
  .onRequest(agent.session.new, ({ params }) => {
    if (quirk === 'logged-out') throw acp.RequestError.authRequired()
    directory = params.cwd
    return { sessionId: 'session-1', configOptions }
  })
  .onRequest(agent.session.setConfigOption, ({ params }) => {
    if (params.configId === 'engine') model = params.value
    return { configOptions }
  })
  .onRequest(agent.session.prompt, async ({ params: { sessionId, prompt }, client: peer }) => {
    const [word, ...rest] = prompt[0].text.split(' ')
    const update = (update) => peer.notify(client.session.update, { sessionId, update })
    const say = (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } })
    const stopReason = await behaviours[word]({ say, update, peer, sessionId, rest: rest.join(' ') })
    return { stopReason: stopReason ?? 'end_turn' }
  })
  .onNotification(agent.session.cancel, () => {})
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)))
