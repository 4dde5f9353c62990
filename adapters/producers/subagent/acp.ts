import { basename, resolve } from 'node:path'
import { PassThrough, Readable, Writable } from 'node:stream'
import { choice, string, text } from '../../options/fields.js'
import { optional, schemaOf } from '../../options/schema.js'
import { loadPeer } from '../../package/peers.js'
import { within } from '../../flow/within.js'
import { modelSetting } from './acp-model.js'
import { claudeCodeVariables } from './claude-code-settings.js'
import { codexVariables } from './codex-settings.js'
import { googleVariables, type Environment } from './environment.js'
import { programFields, programProvider, type Launch, type ProgramOptions } from './program.js'
import type { SubagentAnswer, SubagentProvider, SubagentRequest } from './provider.js'

export interface AcpOptions extends ProgramOptions {
  /** The agent's executable, as a path or a name on `PATH`. */
  command: string
  /** The reply to each of the agent's requests for permission. Default: `reject`. */
  permissions?: 'reject' | 'allow' | undefined
  /** One of the models that the agent offers for a session. Default: the agent's own choice. */
  model?: string | undefined
}

const schema = schemaOf<AcpOptions>({
  ...programFields,
  command: text,
  ...optional({ permissions: choice(['reject', 'allow']), model: string }),
})

interface Settings {
  cwd: string
  permissions: 'reject' | 'allow'
  model: string | undefined
}

/** In order of preference. `allow_always` would outlast the run, and `cancelled` means that the turn was. */
const replies = {
  reject: ['reject_once', 'reject_always'],
  allow: ['allow_once', 'reject_once', 'reject_always'],
}

const sdk = '@agentclientprotocol/sdk'

/**
 * A provider that runs any agent which speaks the Agent Client Protocol on its stdin and stdout. It needs the
 * package `@agentclientprotocol/sdk`. Creating it starts nothing.
 */
export function acpProvider(options: AcpOptions): SubagentProvider {
  schema.check(options)
  const { command, permissions = 'reject', model } = options
  const product = {
    name: 'acp',
    description: `The agent ${basename(command)}.`,
    command,
    args: () => [],
    variables: (env: Environment, args: readonly string[]) => variablesOf(command, args, env),
    install: 'install that agent, or give its path as the command',
    converse: (launch: Launch, request: SubagentRequest) =>
      converse(launch, request, { cwd: resolve(options.cwd ?? '.'), permissions, model }),
  }
  return programProvider(product, options)
}

/** The protocol does not say what an agent signs in with, so only those of a product that we know are its own. */
async function variablesOf(command: string, args: readonly string[], env: Environment): Promise<string[]> {
  const isRunner = /^(?:npx|bunx|pnpx)$/.test(basename(command))
  const program = basename((isRunner && args.find((arg) => !arg.startsWith('-'))) || command)
  if (/^claude\b/.test(program)) return claudeCodeVariables(env)
  if (/^codex\b/.test(program)) return codexVariables(env, args)
  return /^gemini\b/.test(program) ? ['GEMINI_*', 'GOOGLE_API_KEY', ...googleVariables] : []
}

async function converse(
  launch: Launch,
  { prompt, signal }: SubagentRequest,
  { cwd, permissions, model }: Settings,
): Promise<SubagentAnswer> {
  const acp = await loadPeer('acpProvider', sdk, () => import('@agentclientprotocol/sdk'))
  const { agent, client } = acp.methods
  const stdout = new PassThrough()
  const { stdin, ended } = launch((bytes) => stdout.write(Buffer.from(bytes)))
  let exit: Error | undefined
  void ended.then((noAnswer) => {
    exit = noAnswer
    stdout.end()
  })
  let answer = ''
  let sinceToolCall = false
  let messageId: string | undefined
  let refusals = 0

  const connection = acp
    .client({ name: 'xstate-jobs' })
    .onRequest(client.session.requestPermission, ({ params }) => {
      const offered = replies[permissions].flatMap((kind) =>
        params.options.filter((each) => each.kind === kind),
      )
      const option = signal.aborted ? undefined : offered[0]
      if (option?.kind !== 'allow_once') refusals++
      return {
        outcome: option ? { outcome: 'selected', optionId: option.optionId } : { outcome: 'cancelled' },
      }
    })
    .onNotification(client.session.update, ({ params: { update } }) => {
      // What an agent says before a tool call is commentary, unless it says nothing afterwards.
      if (update.sessionUpdate === 'tool_call') sinceToolCall = true
      if (update.sessionUpdate !== 'agent_message_chunk' || update.content.type !== 'text') return
      const id = update.messageId ?? messageId
      const before = answer !== '' && id !== messageId ? `${answer}\n\n` : answer
      answer = (sinceToolCall ? '' : before) + update.content.text
      messageId = id
      sinceToolCall = false
    })
  const stream = acp.ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout) as ReadableStream<Uint8Array>)

  const { stopReason } = await connection
    .connectWith(stream, async (peer) => {
      const ours = acp.PROTOCOL_VERSION
      const { protocolVersion } = await peer.request(agent.initialize, {
        protocolVersion: ours,
        clientCapabilities: {},
      })
      if (protocolVersion !== ours) {
        throw new Error(
          `the agent speaks version ${protocolVersion} of ACP, and only version ${ours} is supported`,
        )
      }
      const { sessionId, configOptions } = await peer.request(agent.session.new, { cwd, mcpServers: [] })
      if (model) {
        const setting = modelSetting(configOptions ?? [], model)
        await peer.request(agent.session.setConfigOption, { sessionId, ...setting })
      }
      signal.addEventListener(
        'abort',
        () => void peer.notify(agent.session.cancel, { sessionId }).catch(() => {}),
      )
      return peer.request(agent.session.prompt, { sessionId, prompt: [{ type: 'text', text: prompt }] })
    })
    .catch(async (error: unknown) => {
      if (error instanceof acp.RequestError) {
        // The message is often just "Internal error", with the cause in the data.
        const cause = error.data ? ` ${JSON.stringify(error.data)}` : ''
        throw new Error(`the agent failed: ${error.message}${cause}`)
      }
      // A broken connection says only that it broke. The exit, which follows at once, says why.
      await within(1000, ended)
      throw exit ?? error
    })
  if (stopReason !== 'end_turn') throw new Error(`the agent stopped before it had finished: ${stopReason}`)
  return { answer, detail: refusals > 0 ? `requests for permission rejected: ${refusals}` : undefined }
}
