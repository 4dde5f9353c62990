import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createOutputLog } from '../../../actors/index.js'
import { piecesBefore, piecesFrom } from '../../../actors/internal.js'

function logWith(output) {
  const log = createOutputLog()
  log.write(output)
  return log
}

test('pieces give the text of a read, forwards and backwards, and part only a huge line', () => {
  const part = fc.constantFrom('word ', '日本語', '\x1b[31mred\x1b[0m', 'line\n', 'line\r\n', '😀')
  const run = fc.tuple(part, fc.nat(9000)).map(([text, count]) => text.repeat(count))
  fc.assert(
    fc.property(fc.array(run, { maxLength: 6 }), (runs) => {
      const log = logWith(runs.join(''))
      const [forwards, backwards] = [[], []]
      for (let at = 0; at < log.size; at = forwards.at(-1).to) forwards.push(...piecesFrom(log, at))
      for (let at = log.size; at > 0; at = backwards[0].from) backwards.unshift(...piecesBefore(log, at))
      for (const pieces of [forwards, backwards]) {
        expect(pieces.map(({ text }) => text).join('') === log.text().text).toBe(true)
        if (log.size < 256 * 1024)
          expect(pieces.slice(0, -1).every(({ text }) => text.endsWith('\n'))).toBe(true)
      }
    }),
    { numRuns: 20 },
  )
})

test('a colour stays before its character whatever is cleaned away, and lasts into the next piece', () => {
  const first = '\x1b]0;title\x07a\r\n_\bb\x1b[32mc\r\x1b[K\x1b[1md\n'
  const log = logWith(`${first}e\x1b[mf`)
  expect(piecesFrom(log, 0, { withColours: true })).toEqual([
    {
      from: 0,
      to: first.length,
      text: 'a\nbc␍\nd\n',
      colours: [
        [3, '32'],
        [6, '1'],
      ],
    },
    {
      from: first.length,
      to: log.size,
      text: 'ef',
      colours: [
        [0, '32'],
        [0, '1'],
        [1, ''],
      ],
      isUnfinished: true,
    },
  ])
})
