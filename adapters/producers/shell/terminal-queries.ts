import type { Writable } from 'node:stream'
import type { OutputLog, TerminalSize } from '../../../actors/index.js'
import { repliesTo } from '../../text/screen.js'

/** For the cursor's place, the terminal's state, and what kind of terminal it is. */
// oxlint-disable-next-line no-control-regex -- a query begins with an escape
const query = /\x1b\[(?:\??[56]n|>?0?c)/
const longestQuery = 5
const replayedBytes = 32 * 1024

/**
 * Some line editors and prompts ask the terminal a question, and hang until it answers. Call the result with each
 * piece of output, once that is in the log.
 */
export function answerQueries(log: OutputLog, size: () => TerminalSize, keys: () => Writable | undefined) {
  let carried = ''
  let answeredTo = 0
  let isAsked = false
  let isAnswering = false

  const answer = async (): Promise<void> => {
    isAnswering = true
    while (isAsked) {
      isAsked = false
      const from = Math.max(log.size - replayedBytes, log.kept().at(-1)?.from ?? 0)
      const split = Math.max(from, answeredTo)
      answeredTo = log.size
      const replies = await repliesTo(log.bytes(from, split), log.bytes(split, answeredTo), size())
      // A program that asks and never reads must not fill the host's memory.
      if (keys()?.writable && keys()!.writableLength === 0) keys()!.write(replies)
    }
    isAnswering = false
  }

  return (bytes: Uint8Array): void => {
    const piece = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
    if (!carried && !piece.includes(0x1b)) return
    const text = carried + piece.toString('latin1')
    const escape = text.lastIndexOf('\x1b')
    carried = escape >= 0 && text.length - escape < longestQuery ? text.slice(escape) : ''
    isAsked ||= query.test(text)
    // If the emulator cannot be loaded, the terminal stays one that answers nothing.
    if (isAsked && !isAnswering) answer().catch(() => {})
  }
}
