import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { awaitFile, hasProc } from '../../../support/processes.js'
import { filesUnder, setUpState } from './persistent-support.js'
import { setUpShell } from './support.js'

const token = 'npm_made-up-0123'
const masked = { env: { A_TOKEN: token }, maskEnv: ['A_TOKEN'] }

test('shellJob masks only the variables that it is asked to, whatever their names', async () => {
  const { run } = setUpShell()
  const env = { A_TOKEN: token, MY_THING: 'also-made-up' }
  expect((await run('echo $A_TOKEN $MY_THING', { env })).text).toBe(`${token} also-made-up\n`)
  expect((await run('echo $A_TOKEN $MY_THING', { env, maskEnv: ['MY_*'] })).text).toBe(
    `${token} [redacted]\n`,
  )
})

describe.for([false, true])('with tty: %s', (tty) => {
  test('a value is masked across two reads, and a last beginning of it is not lost', async () => {
    const { start, printed, settled, cwd } = setUpShell()
    const command = `printf 'ready\\n%s' \${A_TOKEN:0:6}; ${awaitFile('go')}; printf '%s npm' \${A_TOKEN:6}`
    const id = start(command, { ...masked, tty })
    await printed(id, '^ready')
    writeFileSync(join(cwd, 'go'), '')
    expect((await settled(id)).text).toMatch(/^ready\r?\n\[redacted\] npm$/)
  })

  test.for(["it's made-up", 'made-up line\nmade-up too'])('%j is masked under set -x', async (A_TOKEN) => {
    const { text } = await setUpShell().run('set -x; echo "$A_TOKEN"', { ...masked, env: { A_TOKEN }, tty })
    expect(text).toContain('[redacted]')
    expect(text).not.toContain('made-up')
  })
})

test("a terminal's query is answered although it ends as a secret begins", async () => {
  const command = String.raw`stty -icanon -echo; printf '\e[6n'; read -rd R; echo answered`
  expect((await setUpShell().run(command, { ...masked, tty: true })).text).toContain('answered')
})

test.runIf(hasProc)('a persistent command and its leftovers store no value', async () => {
  const { open, state, touch } = setUpState()
  const { start, settled } = open()
  const command = `printf '%s npm' $A_TOKEN; (${awaitFile('go')}; echo " $A_TOKEN") &`
  expect((await settled(start(command, { ...masked, adoptLeftovers: true }))).text).toBe('[redacted] npm')
  touch('go')
  expect((await settled('bash-2')).text).toBe(' [redacted]\n')
  const stored = filesUnder(state).map((file) => readFileSync(file, 'latin1'))
  expect(stored.join()).toContain('[redacted] npm')
  expect(stored.join()).not.toContain(token)
})
