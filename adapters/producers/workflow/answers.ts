import { bytesOf, clip } from '../../text/wording.js'

const mostBytes = 16 * 1024 * 1024
const leastBytesEach = 1000

/** The agents' answers, kept in case the script gives no result that holds them. */
export class Answers {
  readonly #lines = new Map<number, string>()
  #room = mostBytes

  keep(agent: number, answer: string): void {
    const kept = clip(answer.trimEnd(), Math.max(this.#room, leastBytesEach))
    this.#room -= bytesOf(kept)
    this.#lines.set(agent, `agent ${agent} answered: ${kept}\n`)
  }

  /** Those of the agents up to `last`, in the order in which they were asked. */
  text(last: number): string {
    const lines = [...this.#lines].filter(([agent]) => agent <= last).sort(([a], [b]) => a - b)
    return lines.map(([, line]) => line).join('')
  }
}
