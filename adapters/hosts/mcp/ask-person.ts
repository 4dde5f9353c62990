// Puts a call's question to the person, by elicitation. The call is answered with the question, and comes again with the
// reply. The SDK plays both halves for a client of the 2025 revisions.
import { createHash } from 'node:crypto'
import { inputRequired, inputResponse, type InputRequiredResult } from '@modelcontextprotocol/server'

/** What fits in a dialog on a terminal of 80 columns. */
const columns = 72
/** The SDK gives up on a call after eight rounds. */
const mostPages = 7

export interface Asked {
  /** To the question that this call was last answered with. */
  replies: Record<string, unknown> | undefined
  /** Set if the client cuts a longer question short. It is then asked in parts, so that the person sees all of it. */
  dialogLines: number | undefined
}

/** It throws unless the person has said yes, or has more to be asked. */
export function agreementTo(
  question: string,
  { replies, dialogLines }: Asked,
): 'agreed' | InputRequiredResult {
  const pages = dialogLines === undefined ? [question] : pagesOf(question, dialogLines)
  if (pages.length > mostPages)
    throw new Error('nothing was run: this is too long to show to the user; shorten it')
  // A reply counts only for the very question that it answers.
  const keys = pages.map((_, index) => `${createHash('sha256').update(question).digest('hex')}-${index}`)
  const answered = keys.findIndex((key) => inputResponse(replies, key).kind === 'elicit')
  if (answered !== -1 && !isYes(replies, keys[answered]!)) {
    throw new Error(
      'nothing was run: the user did not agree, or this client could not ask them; ' +
        'do not try to get round the sandbox, and give the user the command if it is needed',
    )
  }
  const next = answered + 1
  if (next === pages.length) return 'agreed'
  const title =
    next === pages.length - 1
      ? 'Run it outside the sandbox?'
      : `Part ${next + 1} of ${pages.length}. Read on?`
  return inputRequired({ inputRequests: { [keys[next]!]: form(pages[next]!, title) } })
}

/** It requires an answer: with approvals bypassed, Codex accepts a form that requires none without showing it. */
function form(message: string, title: string) {
  const run = { type: 'string' as const, title, enum: ['No', 'Yes'] }
  return inputRequired.elicit({
    message,
    requestedSchema: { type: 'object', properties: { run }, required: ['run'] },
  })
}

function isYes(replies: Asked['replies'], key: string): boolean {
  const reply = inputResponse(replies, key)
  return reply.kind === 'elicit' && reply.action === 'accept' && reply.content?.['run'] === 'Yes'
}

function pagesOf(question: string, linesPerPage: number): string[] {
  const lines = question.split('\n').flatMap((line) => {
    // Beyond ASCII, a character may take two columns.
    const length = /^[ -~]*$/.test(line) ? columns : columns / 2
    return line.match(new RegExp(`.{1,${length}}`, 'gu')) ?? []
  })
  return Array.from({ length: Math.ceil(lines.length / linesPerPage) }, (_, page) =>
    lines.slice(page * linesPerPage, (page + 1) * linesPerPage).join('\n'),
  )
}
