// A host's routes as a function, whether it is in this process or behind a socket.
export interface Question {
  method: string
  path: string
  query: URLSearchParams
  body: string
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal
}

export interface Reply {
  status: number
  type?: string | undefined
  location?: string
  body?: string | Uint8Array
  download?: Download
}

/** A text file of any size, in place of a body. Its chunks throw if it cannot be given whole. */
export interface Download {
  name: string
  chunks: AsyncIterable<string | Uint8Array>
}

export type Route = (question: Question) => Reply | Promise<Reply>

export const done: Reply = { status: 204 }
export const notFound: Reply = { status: 404, body: 'Not found.' }

export function json(value: unknown): Reply {
  return { status: 200, type: 'application/json', body: JSON.stringify(value) }
}

export function numberIn(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name) ?? ''
  return /^\d{1,15}$/.test(text) ? Number(text) : undefined
}

/** A host's own answer that it will not do something. */
export class Refusal extends Error {}

/** Asks as in `GET jobs?since=3`. */
export async function ask<Answer>(
  route: Route,
  request: string,
  { body = '', signal = new AbortController().signal }: Partial<Pick<Question, 'body' | 'signal'>> = {},
) {
  const [method = '', path = '', query] = request.split(/[ ?]/)
  const { status, body: answer = 'null' } = await route({
    method,
    path,
    query: new URLSearchParams(query),
    body,
    signal,
  })
  const text = Buffer.from(answer).toString()
  if (status >= 400) throw new Refusal(text)
  return JSON.parse(text || 'null') as Answer
}

/** The `detail` of a job that was stopped through these routes. */
export const stoppedByPerson = 'stopped by a person'
