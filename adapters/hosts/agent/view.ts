// What the model sees, derived from the log.
import type { AssistantContent, ToolCallPart } from 'ai'
import { bytesOf } from '../../text/wording.js'
import type { SessionEntry } from './entries.js'
import { isMedia, mediaIn, mention, plainText, trimmed, type Media, type Output } from './tool-output.js'

export type ReplyPart = Exclude<AssistantContent, string>[number]

/** An input, or a reply with its results. Compaction keeps or replaces whole ones. It is never changed. */
export type Exchange =
  | { readonly role: 'user'; readonly content: string; readonly results: readonly [] }
  | { readonly role: 'assistant'; readonly content: ReplyPart[]; readonly results: readonly Output[] }

/** Providers scale an image to about 1,600 tokens, whatever its size. */
const mediaBytes = 4 * 1600

/** Follows a log. Each entry is applied once, so a step costs the same however long the session is. */
export class View {
  readonly #entries: readonly SessionEntry[]
  readonly #waiting: Exchange[] = []
  #exchanges: Exchange[] = []
  #applied = 0

  constructor(entries: readonly SessionEntry[]) {
    this.#entries = entries
  }

  get exchanges(): readonly Exchange[] {
    while (this.#applied < this.#entries.length) this.#apply(sendable(this.#entries[this.#applied++]!))
    return this.#exchanges
  }

  /** Puts a note in the place of the media so far, and says whether there were any. */
  dropMedia(note: string): boolean {
    const hasMedia = (output: Output) => mediaIn(output).length > 0
    if (!this.exchanges.some(({ results }) => results.some(hasMedia))) return false
    this.#mapResults((output) =>
      hasMedia(output) ? { type: 'text', value: plainText(output, note) } : output,
    )
    return true
  }

  #apply(entry: SessionEntry): void {
    const exchanges = this.#exchanges
    const last = exchanges.at(-1)
    switch (entry.type) {
      case 'input':
        this.#waiting.push(said(entry.from === 'person' ? entry.text : fromRuntime(entry.text)))
        break
      case 'step':
        exchanges.push(...this.#waiting.splice(0))
        break
      case 'reply':
        exchanges.push({ role: 'assistant', content: entry.content, results: [] })
        break
      case 'result':
        if (last?.role !== 'assistant') break
        exchanges.splice(-1, 1, { ...last, results: [...last.results, entry.output] })
        break
      case 'trim':
        this.#mapResults((output) => trimmed(output, entry.maxBytes))
        break
      case 'summary':
        exchanges.splice(0, entry.replaces, said(fromRuntime(entry.text)))
    }
  }

  #mapResults(change: (output: Output) => Output): void {
    this.#exchanges = this.#exchanges.map((exchange) => {
      const results = exchange.results.map(change)
      const same = results.every((result, index) => result === exchange.results[index])
      return same || exchange.role === 'user' ? exchange : { ...exchange, results }
    })
  }
}

/** The calls that the agent answers. The provider answers the others itself. */
export function callsIn({ role, content }: Exchange): ToolCallPart[] {
  return role === 'user' ? [] : content.filter((part) => part.type === 'tool-call').filter(isOurs)
}

export const isOurs = (call: { providerExecuted?: boolean | undefined }): boolean => !call.providerExecuted

/** As text to read, in which media are only mentioned. */
export function transcriptOf(exchanges: readonly Exchange[]): string {
  return JSON.stringify(exchanges, (_, value: unknown) =>
    isMedia(value) ? mention(value as Media, 'not shown') : value,
  )
}

const sizes = new WeakMap<Exchange, number>()

/** In bytes, with media as the text that would cost as much. */
export function sizeOf(exchange: Exchange): number {
  if (!sizes.has(exchange)) {
    const media = exchange.results.flatMap(mediaIn).length
    sizes.set(exchange, bytesOf(transcriptOf([exchange])) + media * mediaBytes)
  }
  return sizes.get(exchange)!
}

/** Providers refuse half a surrogate pair, and `ai` 7 refuses a file's URL as a string. */
function sendable(entry: SessionEntry): SessionEntry {
  return JSON.parse(JSON.stringify(entry), (_, value: unknown) => {
    if (typeof value === 'string') return value.replace(/\p{Cs}/gu, '\uFFFD')
    const data = isMedia(value) ? (Object((value as Media).data) as { url?: string | URL }) : {}
    if (typeof data.url === 'string' && URL.canParse(data.url)) data.url = new URL(data.url)
    return value
  }) as SessionEntry
}

const said = (content: string): Exchange => ({ role: 'user', content, results: [] })

export const fromRuntime = (text: string): string => `[runtime event, not from the user]\n${text}`
