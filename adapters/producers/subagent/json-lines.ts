import { attempt } from '../../flow/attempt.js'
import { splitLines } from '../../text/split-lines.js'
import type { Launch } from './program.js'
import type { SubagentAnswer } from './provider.js'

/** A longer line is a command's output within the transcript, which is of no use to us. */
const longestLine = 32 * 1024 * 1024

/**
 * Gives a program its input and reads its events, one JSON object a line, until `onEvent` returns the answer or
 * throws. Other lines are skipped, because wrappers and newer versions print what we do not know.
 */
export function readAnswer<Event>(
  launch: Launch,
  input: string,
  onEvent: (event: Event) => SubagentAnswer | undefined,
): Promise<SubagentAnswer> {
  return new Promise((resolve, reject) => {
    const onLine = (line: string): void => {
      const event = line.trimStart().startsWith('{') ? attempt(() => JSON.parse(line) as Event) : undefined
      try {
        const answer = event === undefined ? undefined : onEvent(event)
        if (answer !== undefined) resolve(answer)
      } catch (error) {
        reject(error)
      }
    }
    const take = splitLines(onLine, longestLine)
    const { stdin, ended } = launch(take)
    stdin.end(input)
    void ended.then((noAnswer) => {
      // The last line may have no line feed.
      take(Buffer.from('\n'))
      reject(noAnswer)
    })
  })
}
