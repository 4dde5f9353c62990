import fc from 'fast-check'
import { expect, test } from 'vitest'
import { maskStream, maskText } from '../../adapters/credentials/mask.js'
import { namesToMask, secretsOf } from '../../adapters/credentials/secrets.js'

function streamWith(secrets) {
  const pieces = []
  const { write, flush } = maskStream(secrets, (bytes) => pieces.push(Buffer.from(bytes)))
  return { write: (piece) => write(Buffer.from(piece)), flush, shown: () => Buffer.concat(pieces).toString() }
}

test('no secret is left in a stream, and the result is the same however the stream is cut', () => {
  const text = (minLength, maxLength) =>
    fc.string({ unit: fc.constantFrom('x', 'y', 'é'), minLength, maxLength })
  const secret = fc.record({ before: text(0, 2), value: text(1, 5), after: text(0, 1) })
  const sizes = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 1 })
  const property = fc.property(
    fc.array(secret, { maxLength: 3 }),
    text(0, 40),
    sizes,
    (secrets, all, cuts) => {
      const { write, flush, shown } = streamWith(secrets)
      const bytes = Buffer.from(all)
      for (let at = 0, turn = 0; at < bytes.length; turn++)
        write(bytes.subarray(at, (at += cuts[turn % cuts.length])))
      flush()
      expect(shown()).toBe(maskText(all, secrets))
      const wholes = secrets.map(({ before, value, after }) => before + value + after)
      expect(wholes.filter((whole) => shown().includes(whole))).toEqual([])
      if (!wholes.some((whole) => all.includes(whole))) expect(shown()).toBe(all)
    },
  )
  fc.assert(property, { numRuns: 2000 })
})

test.for([
  ['Password: ', 'Password: '],
  ['token npm_ma', 'token '],
  ['token npm_mb', 'token npm_mb'],
  ['token npm_made-up', 'token [redacted]'],
  ['login ada:', 'login ada:'],
  ['login ada:ro', 'login ada:'],
  ['\x1b[6n', '\x1b[6n'],
])('only the beginning of a secret is held back, and only until the end: %j', ([piece, atOnce]) => {
  const secrets = [{ value: 'npm_made-up' }, { before: 'ada:', value: 'root', after: '@' }]
  const { write, flush, shown } = streamWith(secrets)
  write(piece)
  expect(shown()).toBe(atOnce)
  flush()
  expect(shown()).toBe(piece.replace('npm_made-up', '[redacted]'))
})

test('with no secret, nothing stands between a stream and its reader', () => {
  const output = () => {}
  expect(maskStream([], output).write).toBe(output)
})

test.for([
  ['A_TOKEN', 'hunter2', 'is hunter2.', 'is #.'],
  ['A_TOKEN', 'made-up-1\n', 'is made-up-1.', 'is #.'],
  [
    'HTTPS_PROXY',
    'http://ada:p%40ss-1@proxy:1',
    'http://ada:p%40ss-1@proxy:1 p@ss-1',
    'http://ada:#@proxy:1 #',
  ],
  ['https_proxy', 'ada:100%-sure@proxy:1', 'ada:100%-sure@proxy:1', 'ada:#@proxy:1'],
  ['HTTPS_PROXY', 'http://ada:p@ss-1@proxy', 'p@ss-1 proxy', '# proxy'],
  ['GOPROXY', 'https://a:first-1@x,https://b:second-2@y', 'first-1 second-2', '# #'],
  ['PIP_INDEX_URL', 'https://0123456789abcdefghij@x/simple', '//0123456789abcdefghij@x', '//#@x'],
  [
    'DATABASE_URL',
    'postgres://postgres:postgres@h',
    'postgres://postgres:postgres@h',
    'postgres://postgres:#@h',
  ],
  ['PGPASSWORD', 'postgres', 'PGPASSWORD=postgres postgres', 'PGPASSWORD=# postgres'],
  ['JDBC_URL', 'jdbc:x://h?user=ada&password=made-up', 'ada made-up', 'ada #'],
  [
    'GIT_CONFIG_VALUE_0',
    'Authorization: Bearer bWFkZS11cA==',
    'Authorization bWFkZS11cA==',
    'Authorization #',
  ],
  ['GIT_CONFIG_KEY_0', 'user.name', 'user.name', 'user.name'],
  ['HTTPS_PROXY', 'http://proxy:3128', 'http://proxy:3128', 'http://proxy:3128'],
  ['SSH_KEY', process.execPath, process.execPath, process.execPath],
  ['A_TOKEN', '', 'A_TOKEN=', 'A_TOKEN='],
  ['STAGE', 'production', 'production', 'production'],
])('with %s=%j, %j is shown as %j', ([name, value, printed, shown]) => {
  const env = { [name]: value }
  expect(maskText(printed, secretsOf(env, namesToMask(env)))).toBe(shown.replaceAll('#', '[redacted]'))
})
