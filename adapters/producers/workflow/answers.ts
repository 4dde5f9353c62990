import { bytesOf, clip } from '../../text/wording.js'

const mostBytes = 16 * 1024 * 1024
const leastBytesEach = 1000

/** The agents' answers, kept in case the script ends without a result. */
export class Answers {
  readonly #lines = new Map<number, string>()
  #room = mostBytes

  keep(agent: number, answer: string): void {
    const kept = clip(answer.trimEnd(), Math.max(this.#room, leastBytesEach))
    this.#room -= bytesOf(kept)
    this.#lines.set(agent, `agent ${agent} answered: ${kept}\n`)
  }

  /** In the order in which the agents were asked. */
  text(): string {
    const lines = [...this.#lines].sort(([a], [b]) => a - b)
    return lines.map(([, line]) => line).join('')
  }
}
