// The parts of a message. None is ever changed, so a stream can keep those that it has sent.
import type { Question } from '../../../../machines/agent/agent-setup.js'
import { redact } from '../../../credentials/withhold.js'
import type { SessionEntry } from '../log/entries.js'
import { isError, plainText, type Output } from '../log/tool-output.js'
import type { CallPart, Part } from './message.js'

/** A reply's reasoning and its text, each in one piece, in the order in which they began. */
export class Words {
  readonly #texts = new Map<'text' | 'reasoning', string>()

  add({ type, text }: { type: 'text' | 'reasoning'; text: string }): void {
    if (text) this.#texts.set(type, (this.#texts.get(type) ?? '') + text)
  }

  parts(state: 'streaming' | 'done'): Part[] {
    return Array.from(this.#texts, ([type, text]) => ({ type, text, state }))
  }
}

export const asStep = (parts: Part[]): Part[] => (parts.length > 0 ? [{ type: 'step-start' }, ...parts] : [])

export function inputParts({ text, images = [] }: SessionEntry & { type: 'input' }): Part[] {
  const files = images.map(({ data, mediaType }): Part => {
    return { type: 'file', mediaType, url: `data:${mediaType};base64,${data}` }
  })
  return text ? [...files, { type: 'text', text }] : files
}

export type Call = Pick<CallPart, 'toolCallId' | 'toolName' | 'input'>

const partOf = ({ toolCallId, toolName, input }: Call) =>
  ({ type: 'dynamic-tool', toolCallId, toolName, input }) as const

export const running = (call: Call): CallPart => ({ ...partOf(call), state: 'input-available' })

export function asking(call: Call, { id, name, input, agentId, question }: Question): CallPart {
  const descriptor = { name, input, agentId, ...(question && { question }) }
  return { ...partOf(call), state: 'approval-requested', approval: { id, descriptor } }
}

export function denied(call: Call, id: string): CallPart {
  return { ...partOf(call), state: 'output-denied', approval: { id, approved: false } }
}

export function finished(call: Call, result: Output): CallPart {
  const text = plainText(result, 'not shown')
  if (isError(result)) return { ...partOf(call), state: 'output-error', errorText: redact(text) }
  return { ...partOf(call), state: 'output-available', output: result.type === 'json' ? result.value : text }
}
