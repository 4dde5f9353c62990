import { longestSide, shortestSide } from '../../../producers/shell/terminal-size.js'
import { messageOf } from '../../../text/wording.js'
import type { Target } from './find.js'
import { say } from './print.js'

/** Gives the job's terminal the size of the person's window, and each later one until the signal aborts. */
export function shareWindowSize(target: Target, signal: AbortSignal): Promise<void> {
  const { stdout } = process
  let sent = Promise.resolve()
  const send = async (): Promise<void> => {
    const [columns, rows] = stdout.getWindowSize().map((side) => Math.min(side, longestSide))
    // A terminal that does not know its size says 0.
    if (columns! < shortestSide || rows! < shortestSide) return
    try {
      await target.ask(`POST resize&columns=${columns}&rows=${rows}`, { signal })
    } catch (error) {
      stop()
      if (!signal.aborted) say(`the job keeps its own window size: ${messageOf(error)}`)
    }
  }
  // One at a time, so that the last size is the last to arrive.
  const onResize = (): void => void (sent = sent.then(send))
  const stop = (): void => void stdout.off('resize', onResize)
  stdout.on('resize', onResize)
  signal.addEventListener('abort', stop)
  onResize()
  return sent
}
