// Turns an emulator's state into the bytes that bring another terminal to the same state.
import { SerializeAddon } from '@xterm/addon-serialize'
import type { IBufferCell, Terminal } from '@xterm/headless'

const cursorMode = 25
const mouseEncodings = [1005, 1006, 1015, 1016]
const toAlternateScreen = '\x1b[?1049h'

/** Call it before anything is played. What it returns gives those bytes, for a terminal in its ordinary modes. */
export function prepareRedraw(terminal: Terminal): () => string {
  const serializer = new SerializeAddon()
  terminal.loadAddon(serializer)
  const settings = watchSettings(terminal)
  // Until a program names a row, its screen can be drawn below what a person's terminal already shows.
  let namesRows = false
  for (const final of 'Hfdr') terminal.parser.registerCsiHandler({ final }, () => ((namesRows = true), false))

  return () => {
    const { cursorX, cursorY } = terminal.buffer.active
    const backdrop = colouredBlankRows(terminal)
    const needsWholeWindow = namesRows || backdrop !== ''
    const top = terminal.modes.originMode ? (settings.region?.[0] ?? 1) : 1
    const cursor = needsWholeWindow ? `\x1b[${cursorY + 2 - top};${cursorX + 1}H` : `\x1b[${cursorX + 1}G`
    return [
      needsWholeWindow ? `${'\n'.repeat(terminal.rows)}\x1b[H\x1b[J` : '\r\x1b[J',
      // The addon would let the current colours run on into the start of the alternate screen.
      serializer.serialize().replace(toAlternateScreen, `\x1b[0m${toAlternateScreen}`),
      backdrop,
      settings.region ? `\x1b[${settings.region.join(';')}r` : '',
      ...settings.sequences.values(),
      // Past the last column, the cursor is waiting to wrap, and a move would undo that.
      cursorX < terminal.cols || settings.region ? cursor : '',
    ].join('')
  }
}

/** The settings that the addon leaves out. A handler that returns false lets the emulator act as usual. */
function watchSettings(terminal: Terminal) {
  const { parser } = terminal
  const settings = { sequences: new Map<string, string>(), region: undefined as number[] | undefined }
  const note = (name: string, sequence: string) => (settings.sequences.set(name, sequence), false)
  const setRegion = (region?: number[]) => ((settings.region = region), false)
  const reset = () => (settings.sequences.clear(), setRegion())

  for (const final of 'hl') {
    parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
      for (const mode of modes.flat()) {
        if (mode === cursorMode) note('cursor', `\x1b[?${mode}${final}`)
        if (mouseEncodings.includes(mode)) note('mouse', `\x1b[?${mode}${final}`)
      }
      return false
    })
  }
  for (const final of '0B')
    parser.registerEscHandler({ intermediates: '(', final }, () => note('characters', `\x1b(${final}`))
  parser.registerCsiHandler({ intermediates: ' ', final: 'q' }, ([shape]) =>
    note('shape', `\x1b[${Number(shape)} q`),
  )
  parser.registerCsiHandler({ final: 'r' }, ([top, bottom]) =>
    setRegion([Number(top) || 1, Number(bottom) || terminal.rows]),
  )
  parser.registerCsiHandler({ intermediates: '!', final: 'p' }, reset)
  parser.registerEscHandler({ final: 'c' }, reset)
  terminal.onResize(() => setRegion())
  terminal.buffer.onBufferChange(() => setRegion())
  return settings
}

/** The addon stops at the last row with text, but a dialog's backdrop goes on below that. */
function colouredBlankRows({ buffer: { active }, rows }: Terminal): string {
  let painted = ''
  for (let row = rows - 1; row >= 0 && active.getLine(row)?.translateToString(true) === ''; row--) {
    const cell = active.getLine(row)!.getCell(0)!
    if (!cell.isBgDefault()) painted += `\x1b[${row + 1}H\x1b[48;${backgroundOf(cell)}m\x1b[K`
  }
  return painted && `\x1b7${painted}\x1b8`
}

function backgroundOf(cell: IBufferCell): string {
  const colour = cell.getBgColor()
  return cell.isBgRGB() ? `2;${colour >> 16};${(colour >> 8) & 255};${colour & 255}` : `5;${colour}`
}
