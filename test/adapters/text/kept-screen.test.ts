import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { screenOfLog } from '../../../adapters/text/kept-screen.js'
import { openEmulator, play, readScreen } from '../../../adapters/text/screen.js'

const size = { columns: 20, rows: 6 }

function stateOf(terminal) {
  const { active } = terminal.buffer
  const coloursOf = (row) =>
    [active.getLine(row).getCell(0)].flatMap((cell) => [cell.getFgColor(), cell.getBgColor()])
  const colours = Array.from({ length: size.rows }, (_, row) => coloursOf(row))
  return { ...readScreen(terminal), type: active.type, modes: terminal.modes, colours }
}

test.each([
  ['lines of Japanese in colour', 'one\r\n\x1b[31m日本語\x1b[0m\r\n\x1b]0;a title\x07$ '],
  ['a scrolling region', '\x1b[Htop\x1b[6Hfoot\x1b[2;4r\x1b[4Ha\r\nb\r\nc\r\nd'],
  [
    'a full-screen program',
    'shell\r\n\x1b[?1049h\x1b[?1;2004h\x1b[Hplain\x1b[3H\x1b[32mgreen\x1b[m\x1b[?1049lback',
  ],
  ['a box on a backdrop', '\x1b[44m\x1b[2J\x1b[2H\x1b(0lqqk\x1b(B'],
  ['a full line', `${'x'.repeat(20)}y\x1b[H${'z'.repeat(20)}\x1b[1;5H!`],
])('wherever a newcomer joins %s, it comes to see what one who saw it all does', async (_, output) => {
  const bytes = Buffer.from(output)
  const witness = await openEmulator(size)
  await play(witness, bytes)
  const log = createOutputLog()
  for (const byte of bytes) {
    log.write(Uint8Array.of(byte))
    const { offset, redraw } = await screenOfLog(log).current(size)
    const newcomer = await openEmulator(size)
    await play(newcomer, Buffer.concat([Buffer.from(redraw()), bytes.subarray(offset)]))
    expect(stateOf(newcomer), `after ${log.size} bytes`).toEqual(stateOf(witness))
  }
})

test('a mode that is set in the middle of a flood holds, and the screen shows the end', async () => {
  const log = createOutputLog({ memoryBytes: 32 * 1024 * 1024 })
  const flood = 'a line of a flood\r\n'.repeat(300_000)
  log.write(`${flood}\x1b[?1049h\x1b[?1h\x1b[?25l${flood}the end`)
  const screen = screenOfLog(log)
  const { read, redraw } = await screen.current(size)
  expect([screen.isFullScreen, read().hasApplicationArrows, read().rows.at(-1)]).toEqual([
    true,
    true,
    'the end',
  ])
  expect(redraw()).toContain('\x1b[?25l')
})

test('a screen goes on past output that the log has dropped, and past a billion repeats', async () => {
  const log = createOutputLog()
  log.write('before\r\n\x1b[')
  log.skip(1000)
  log.write('after\x1b[2000000000b\x1b[2000000000L')
  expect((await screenOfLog(log).current(size)).read().rows.slice(0, 2)).toEqual(['before', 'after'])
})
