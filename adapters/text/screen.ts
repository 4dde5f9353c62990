// What a terminal makes of a job's bytes. The emulator is loaded when the first terminal needs it.
import type { Terminal } from '@xterm/headless'
import type { TerminalSize } from '../../actors/index.js'

export interface Screen {
  /** Every row, without the blanks at its end. */
  rows: string[]
  /** Counted from 0. */
  cursor: { row: number; column: number }
  /** The arrows are expected as `ESC O A`, and not as `ESC [ A`. */
  hasApplicationArrows: boolean
  /** A paste is expected between `ESC [ 200 ~` and `ESC [ 201 ~`. */
  hasBracketedPaste: boolean
}

/** The commands that repeat a character, a tab, a scroll, or the insertion or deletion of a line. */
const repeatingCommands = 'bIZSTLM'
const mostRepeats = 9999
const hyperlink = 8

export async function openEmulator({ columns, rows }: TerminalSize): Promise<Terminal> {
  const { default: xterm } = await import('@xterm/headless')
  const settings = { scrollback: 0, allowProposedApi: true, logLevel: 'off' } as const
  const terminal = new xterm.Terminal({ cols: columns, rows, ...settings })
  // The emulator would do each of a billion repeats, and the host nothing else meanwhile.
  for (const final of repeatingCommands)
    terminal.parser.registerCsiHandler({ final }, ([count]) => Number(count) > mostRepeats)
  // A link is plain text on the screen.
  terminal.parser.registerOscHandler(hyperlink, () => true)
  return terminal
}

export function play(terminal: Terminal, bytes: Uint8Array | string): Promise<void> {
  return new Promise((resolve) => terminal.write(bytes, resolve))
}

export function readScreen({ buffer: { active }, rows, modes }: Terminal): Screen {
  const rowAt = (row: number) => active.getLine(active.baseY + row)?.translateToString(true) ?? ''
  return {
    rows: Array.from({ length: rows }, (_, row) => rowAt(row).trimEnd()),
    cursor: { row: active.cursorY, column: active.cursorX },
    hasApplicationArrows: modes.applicationCursorKeysMode,
    hasBracketedPaste: modes.bracketedPasteMode,
  }
}

/** What a terminal that has shown `earlier` answers to the queries in `bytes`, such as one for the cursor's place. */
export async function repliesTo(earlier: Uint8Array, bytes: Uint8Array, size: TerminalSize): Promise<string> {
  const terminal = await openEmulator(size)
  let replies = ''
  await play(terminal, earlier)
  terminal.onData((reply) => (replies += reply))
  await play(terminal, bytes)
  terminal.dispose()
  return replies
}
