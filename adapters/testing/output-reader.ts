import type { JobHooks } from '../../actors/index.js'

/** Collects a producer's raw output straight from its hooks, where late or repeated text can still be seen. */
export class OutputReader {
  text = ''
  /** False once the log has dropped bytes that were not read yet. `text` ends where they began. */
  whole = true
  #offset = 0
  readonly #decoder = new TextDecoder('utf-8', { ignoreBOM: true })

  constructor(readonly hooks: Pick<JobHooks, 'log' | 'readOutput'>) {}

  get streams(): boolean {
    return this.hooks.log !== undefined || this.hooks.readOutput !== undefined
  }

  /** Gives what is new. */
  read(): string {
    const { log } = this.hooks
    const polled: unknown = this.hooks.readOutput ? this.hooks.readOutput() : ''
    if (typeof polled !== 'string')
      throw new TypeError(`readOutput gave ${typeof polled} instead of a string`)
    const bytes = log?.bytes(this.#offset, log.size) ?? new Uint8Array()
    const fresh = this.#decoder.decode(bytes, { stream: true }) + polled
    if (this.whole) this.text += fresh
    if (log && this.#offset + bytes.length < log.size) this.whole = false
    this.#offset = log?.size ?? 0
    return fresh
  }
}

/** How the output differs from what was expected. Work that did not complete may stop short. */
export function difference(actual: string, expected: string, completed: boolean): string | undefined {
  if (completed ? actual === expected : expected.startsWith(actual)) return undefined
  let same = 0
  while (actual[same] === expected[same]) same++
  const from = (text: string) =>
    same < text.length ? JSON.stringify(text.slice(same, same + 40)) : 'the end'
  return `after ${same} characters, expected ${from(expected)} but read ${from(actual)}`
}
