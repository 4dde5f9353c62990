import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ClientCapabilities,
  type Implementation,
  type InputRequiredResult,
  type McpServer,
  type ServerContext,
} from '@modelcontextprotocol/server'
import type { JobTool, JobToolsOptions } from '../tools/index.js'
import { lines } from '../tools/wording.js'
import { agreementTo, type Asked } from './ask-person.js'
import { SettingsFolder } from './settings-folder.js'

/** By the name that each gives itself. */
const knownClients = new Map([
  ['claude-code', { settingsFolder: '.claude', dialogLines: 4 }],
  ['codex-mcp-client', { settingsFolder: '.codex', dialogLines: 12 }],
])

interface Envelope {
  [CLIENT_INFO_META_KEY]?: Implementation
  [CLIENT_CAPABILITIES_META_KEY]?: ClientCapabilities
}

interface Caller extends Asked {
  signal: AbortSignal
  canAskPerson: boolean
  settingsFolder: SettingsFolder | undefined
}

/** A client describes itself in each request, or under the 2025 revisions once. */
export function callerOf(
  { server }: McpServer,
  { signal, envelope, inputResponses }: ServerContext['mcpReq'],
  options: Pick<JobToolsOptions, 'cwd' | 'sandbox'>,
): Caller {
  const described = envelope as Envelope | undefined
  const { name = '' } = described?.[CLIENT_INFO_META_KEY] ?? server.getClientVersion() ?? {}
  const known = knownClients.get(name)
  const { elicitation } = described?.[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities() ?? {}
  return {
    signal,
    // A client that names no mode has forms.
    canAskPerson:
      elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined),
    replies: inputResponses,
    dialogLines: known?.dialogLines,
    settingsFolder: known && SettingsFolder.of(known.settingsFolder, options),
  }
}

/** Runs a tool, unless the person must be asked first. */
export async function call(
  tool: JobTool,
  input: unknown,
  { signal, canAskPerson, settingsFolder, ...asked }: Caller,
): Promise<{ text: string; isError: false } | { asking: InputRequiredResult }> {
  const question = tool.question?.(input)
  const agreement = question && canAskPerson ? agreementTo(question, asked) : undefined
  if (typeof agreement === 'object') return { asking: agreement }

  const personAgreed = agreement === 'agreed'
  const isConfined = !question && ['runs', 'delegates'].includes(tool.effect)
  if (isConfined) settingsFolder?.make()
  if (personAgreed) settingsFolder?.makeWay()
  const { text } = await tool.execute(input, { abortSignal: signal, personAgreed })
  return { text: lines(text, isConfined ? settingsFolder?.note() : undefined), isError: false }
}
