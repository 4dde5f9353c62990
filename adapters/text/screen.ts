// What a terminal makes of a job's bytes. They are replayed on demand, so a flood never waits for an emulator.
import type { Terminal } from '@xterm/headless'
import type { TerminalSize } from '../../actors/index.js'

export interface Screen {
  /** Every row, without the blanks at its end. */
  rows: string[]
  /** Counted from 0. */
  cursor: { row: number; column: number }
  /** A full-screen program, such as a pager or an editor, is showing. */
  isFullScreen: boolean
  /** The arrows are expected as `ESC O A`, and not as `ESC [ A`. */
  hasApplicationArrows: boolean
  /** A paste is expected between `ESC [ 200 ~` and `ESC [ 201 ~`. */
  hasBracketedPaste: boolean
}

export function screenAfter(bytes: Uint8Array, size: TerminalSize): Promise<Screen> {
  return emulating(size, async (terminal) => {
    await play(terminal, bytes)
    const buffer = terminal.buffer.active
    const rowAt = (row: number) => buffer.getLine(buffer.baseY + row)?.translateToString(true) ?? ''
    return {
      rows: Array.from({ length: size.rows }, (_, row) => rowAt(row).trimEnd()),
      cursor: { row: buffer.cursorY, column: buffer.cursorX },
      isFullScreen: buffer.type === 'alternate',
      hasApplicationArrows: terminal.modes.applicationCursorKeysMode,
      hasBracketedPaste: terminal.modes.bracketedPasteMode,
    }
  })
}

/** What a terminal that has shown `earlier` answers to the queries in `bytes`, such as one for the cursor's place. */
export function repliesTo(earlier: Uint8Array, bytes: Uint8Array, size: TerminalSize): Promise<string> {
  return emulating(size, async (terminal) => {
    let replies = ''
    await play(terminal, earlier)
    terminal.onData((reply) => (replies += reply))
    await play(terminal, bytes)
    return replies
  })
}

async function emulating<Result>(size: TerminalSize, use: (terminal: Terminal) => Promise<Result>) {
  const { default: xterm } = await import('@xterm/headless')
  const settings = { scrollback: 0, allowProposedApi: true, logLevel: 'off' } as const
  const terminal = new xterm.Terminal({ cols: size.columns, rows: size.rows, ...settings })
  try {
    return await use(terminal)
  } finally {
    terminal.dispose()
  }
}

/** Between pieces, the emulator lets the event loop run. */
const pieceBytes = 16 * 1024

function play(terminal: Terminal, bytes: Uint8Array): Promise<void> {
  for (let at = 0; at < bytes.length; at += pieceBytes) terminal.write(bytes.subarray(at, at + pieceBytes))
  return new Promise((resolve) => terminal.write('', resolve))
}
