// Puts a call's question to the person, by elicitation. The call is answered with the question, and comes again with the
// reply. The SDK plays both halves for a client of the 2025 revisions.
import { createHash } from 'node:crypto'
import { inputRequired, inputResponse, type InputRequiredResult } from '@modelcontextprotocol/server'

/** With approvals bypassed, Codex accepts a form that requires nothing without showing it. */
const requestedSchema = {
  type: 'object' as const,
  properties: {
    run: { type: 'string' as const, title: 'Run it outside the sandbox?', enum: ['No', 'Yes'] },
  },
  required: ['run'],
}

/** It throws unless the person has said yes, or has yet to be asked. */
export function agreementTo(
  question: string,
  replies: Record<string, unknown> | undefined,
): 'agreed' | InputRequiredResult {
  // A reply counts only for the very question that it answers.
  const key = createHash('sha256').update(question).digest('hex')
  const reply = inputResponse(replies, key)
  if (reply.kind !== 'elicit') {
    return inputRequired({ inputRequests: { [key]: inputRequired.elicit({ message: question, requestedSchema }) } })
  }
  if (reply.action === 'accept' && reply.content?.['run'] === 'Yes') return 'agreed'
  throw new Error(
    'nothing was run: the user did not agree, or this client could not ask them; ' +
      'do not try to get round the sandbox, and give the user the command if it is needed',
  )
}
