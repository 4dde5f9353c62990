import type { Plugin } from '../../agent/index.js'
import type { Driver, Finish } from './driver.js'
import type { Terminal } from './terminal.js'
import { whyUnanswered } from './wording.js'

/** Each line that is typed is a message, and the model's words go to stdout line by line. */
export function chat(terminal: Terminal, finish: Finish): Driver {
  let cancelTurn: (() => void) | undefined
  const plugin: Plugin = {
    name: 'xstate-jobs/chat',
    inherited: false,
    setup(add, { ref }) {
      let unfinishedLine = ''
      const show = (text: string): void => {
        const lines = (unfinishedLine + text).split('\n')
        unfinishedLine = lines.pop()!
        if (lines.length > 0) terminal.print(lines.join('\n'), process.stdout)
      }
      const endLine = () => unfinishedLine && show('\n')
      add.on('text', ({ text }) => show(text))
      for (const type of ['call.started', 'retry', 'step.ended'] as const) add.on(type, endLine)
      add.on('turn.started', () => (cancelTurn = () => ref.send({ type: 'cancel' })))
      add.on('turn.ended', (ending) => {
        cancelTurn = undefined
        endLine()
        const problem = whyUnanswered(ending)
        if (problem) terminal.tell(problem)
      })
    },
  }
  return {
    plugin,
    begin(onMessage) {
      terminal.print('Ctrl-C cancels a turn. Ctrl-D ends the chat and stops its jobs.')
      terminal.chat({ onMessage, onEnd: () => finish({ exitCode: 0 }) })
    },
    interrupt() {
      if (!cancelTurn) return terminal.clearLine() !== ''
      cancelTurn()
      cancelTurn = undefined
      return true
    },
  }
}
