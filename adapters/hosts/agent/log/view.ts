// What the model sees, derived from the log.
import type { AssistantContent, ToolCallPart } from 'ai'
import { bytesOf } from '../../../text/wording.js'
import { thinkingDropped, type LoggedTool, type NewEntry } from './entries.js'
import type { LoggedImage } from './images.js'
import {
  isMedia,
  mediaIn,
  mention,
  plainText,
  textOf,
  trimmed,
  type Media,
  type Output,
} from './tool-output.js'

export type ReplyPart = Exclude<AssistantContent, string>[number]

/** An input, or a reply with its results. Compaction keeps or replaces whole ones. It is never changed. */
export type Exchange =
  | {
      readonly role: 'user'
      readonly content: string
      readonly images?: LoggedImage[]
      readonly results: readonly []
    }
  | { readonly role: 'assistant'; readonly content: ReplyPart[]; readonly results: readonly Output[] }

/** Providers scale an image to about 1,600 tokens, whatever its size. */
const mediaBytes = 4 * 1600

/** Follows a log. Each entry is applied once, so a step's cost follows the size of its request, and not of the log. */
export class View {
  readonly #entries: readonly NewEntry[]
  readonly #waiting: Exchange[] = []
  readonly #lasting = new WeakSet<Output>()
  #exchanges: Exchange[] = []
  /** The lasting results of exchanges that were summarised, oldest first. */
  #carried: Exchange[] = []
  #offered = { system: '', tools: [] as LoggedTool[] }
  #applied = 0

  constructor(entries: readonly NewEntry[]) {
    this.#entries = entries
  }

  get exchanges(): readonly Exchange[] {
    while (this.#applied < this.#entries.length) this.#apply(sendable(this.#entries[this.#applied++]!))
    return this.#exchanges
  }

  /** All that a request holds. */
  get request(): { system: string; tools: LoggedTool[]; exchanges: Exchange[] } {
    const { exchanges } = this
    return { ...this.#offered, exchanges: [...this.#carried, ...exchanges] }
  }

  get hasMedia(): boolean {
    return this.exchanges.some((exchange) => countMedia(exchange) > 0)
  }

  get hasThinking(): boolean {
    return this.exchanges.some(({ role, content }) => role === 'assistant' && content.some(isThinking))
  }

  wouldTrim(maxBytes: number): boolean {
    const isLong = (output: Output) => !this.#lasting.has(output) && bytesOf(textOf(output)) > maxBytes
    return this.exchanges.some(({ results }) => results.some(isLong))
  }

  #apply(entry: NewEntry): void {
    const exchanges = this.#exchanges
    const last = exchanges.at(-1)
    switch (entry.type) {
      case 'input':
        this.#waiting.push({
          ...said(entry.from === 'person' ? entry.text : fromRuntime(entry.text)),
          ...(entry.images && { images: entry.images }),
        })
        break
      case 'step':
        exchanges.push(...this.#waiting.splice(0))
        this.#offered = {
          system: entry.system ?? this.#offered.system,
          tools: entry.tools ?? this.#offered.tools,
        }
        break
      case 'reply':
        exchanges.push({ role: 'assistant', content: entry.content, results: [] })
        break
      case 'result':
        if (last?.role !== 'assistant') break
        if (entry.lasting) this.#lasting.add(entry.output)
        exchanges.splice(-1, 1, { ...last, results: [...last.results, entry.output] })
        break
      case 'trim':
        this.#mapResults((output) => (this.#lasting.has(output) ? output : trimmed(output, entry.maxBytes)))
        break
      case 'media.dropped':
        this.#dropMedia(entry.note)
        break
      case 'data':
        if (entry.key === thinkingDropped.key) this.#exchanges = exchanges.map(withoutThinking)
        break
      case 'summary':
        this.#carry(exchanges.splice(0, entry.replaces, said(fromRuntime(entry.text))), entry.lastingBytes)
    }
  }

  /** The latest that fit are kept, and each text once. */
  #carry(replaced: Exchange[], room = 0): void {
    const added = replaced
      .flatMap(({ results }) => results.filter((output) => this.#lasting.has(output)))
      .map((output) => said(fromRuntime(`An earlier result, which still holds:\n${textOf(output)}`)))
    const latest = new Map([...this.#carried, ...added].toReversed().map((each) => [each.content, each]))
    this.#carried = [...latest.values()]
      .filter((each) => sizeOf(each) <= room && (room -= sizeOf(each)) >= 0)
      .reverse()
  }

  #dropMedia(note: string): void {
    this.#mapResults((output) =>
      mediaIn(output).length > 0 ? { type: 'text', value: plainText(output, note) } : output,
    )
    this.#exchanges = this.#exchanges.map((exchange) =>
      exchange.role === 'user' && exchange.images ? said(withMentions(exchange, note)) : exchange,
    )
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

const isThinking = ({ type }: ReplyPart): boolean => type === 'reasoning'

const withoutThinking = (exchange: Exchange): Exchange =>
  exchange.role === 'user'
    ? exchange
    : { ...exchange, content: exchange.content.filter((part) => !isThinking(part)) }

/** As text to read, in which media are only mentioned. */
export function transcriptOf(exchanges: readonly Exchange[]): string {
  const plain = exchanges.map((each) =>
    each.role === 'user' && each.images ? said(withMentions(each, 'not shown')) : each,
  )
  return JSON.stringify(plain, (_, value: unknown) =>
    isMedia(value) ? mention(value as Media, 'not shown') : value,
  )
}

function withMentions({ content, images = [] }: Exchange & { role: 'user' }, note: string): string {
  return [content, ...images.map((image) => mention({ type: 'file', ...image }, note))].join('\n')
}

const countMedia = (exchange: Exchange): number =>
  exchange.role === 'user' ? (exchange.images?.length ?? 0) : exchange.results.flatMap(mediaIn).length

const sizes = new WeakMap<Exchange, number>()

/** In bytes, with media as the text that would cost as much. */
export function sizeOf(exchange: Exchange): number {
  if (!sizes.has(exchange)) {
    sizes.set(exchange, bytesOf(transcriptOf([exchange])) + countMedia(exchange) * mediaBytes)
  }
  return sizes.get(exchange)!
}

/** Providers refuse half a surrogate pair, and `ai` 7 refuses a file's URL as a string. */
function sendable(entry: NewEntry): NewEntry {
  return JSON.parse(JSON.stringify(entry), (_, value: unknown) => {
    if (typeof value === 'string') return value.replace(/\p{Cs}/gu, '\uFFFD')
    const data = isMedia(value) ? (Object((value as Media).data) as { url?: string | URL }) : {}
    if (typeof data.url === 'string' && URL.canParse(data.url)) data.url = new URL(data.url)
    return value
  }) as NewEntry
}

const said = (content: string): Exchange & { role: 'user' } => ({ role: 'user', content, results: [] })

export const fromRuntime = (text: string): string => `[runtime event, not from the user]\n${text}`
