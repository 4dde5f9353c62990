import { readdirSync } from 'node:fs'
import { describe, expect, test, vi, onTestFinished } from 'vitest'
import { shellJob } from 'xstate-jobs/shell'
import { eventually } from '../../../support/processes.js'
import { setUpState } from './persistent-support.js'
import { setUpShell } from './support.js'

function hostHas(env) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

describe('a command from an editor on Windows', () => {
  const clean = `# don't\nmkdir a \\\n b\ncd a\ncat >../out.txt <<END\nit's\nEND\ncat ../out.txt\n`
  const crlf = clean.replaceAll('\n', '\r\n')

  test.each([
    ['a BOM', `\uFEFF${clean}`],
    ['CRLF', crlf],
    ['both, and no last line end', `\uFEFF${crlf.trimEnd()}`],
    ['CRLF, and only the last LF cut', crlf.slice(0, -1)],
  ])('runs as the clean one with %s', async (_, command) => {
    const { cwd, run } = setUpShell()
    const { text, label } = await run(command)
    expect([text, label.trimEnd()]).toEqual([`it's\n`, clean.trimEnd()])
    expect(readdirSync(cwd)).toEqual(['a', 'b', 'out.txt'])
  })

  test('runs as the clean one when it persists', async () => {
    const { start, settled } = setUpState().open()
    expect(await settled(start(`\uFEFF${crlf}`))).toMatchObject({ text: `it's\n`, label: clean })
  })

  test.each([
    [`printf 'a\rb' | wc -c\r\n`, 3],
    [`printf 'GET\r\n\r\n' | wc -c`, 7],
    ['wc -c <<END\na\r\nEND\n', 3],
  ])('keeps the CR that is meant in %j', async (command, bytes) => {
    expect(Number((await setUpShell().run(command)).text)).toBe(bytes)
  })
})

describe('a label', () => {
  const secret = 'q7Zr4Lm9Xw2Tb8Vn5Kc3'

  test.each([
    ['a Bearer token', { command: `curl -H 'Authorization: Bearer ${secret}'` }],
    [
      'one that the cut would divide',
      { command: `#${'x'.repeat(985)} ${secret} more`, env: { MY_TOKEN: secret } },
    ],
    ['one in a huge command', { command: `: Bearer ${secret} ${'x '.repeat(2e6)}` }],
    [
      'a huge one',
      { command: `: ${secret.repeat(1000)} ${'x '.repeat(2e6)}`, env: { MY_TOKEN: secret.repeat(1000) } },
    ],
    ['one in a given label', { command: 'true', label: `use Bearer ${secret}` }],
  ])('hides %s', (_, options) => {
    const { label } = shellJob(options)
    expect(label).toContain('[redacted')
    expect(label).not.toContain(secret.slice(0, 5))
  })

  test("hides a credential of the host's that the job does not get", () => {
    hostHas({ MY_TOKEN: secret })
    expect(shellJob({ command: `login ${secret}`, env: { MY_TOKEN: undefined } }).label).toBe(
      'login [redacted]',
    )
  })
})

describe('with nobody at the keyboard', () => {
  const repository = `git init -q; git config user.name a; git config user.email a@b; git config commit.gpgsign false
    for n in one two; do git commit -q --allow-empty -m $n; done`
  const person = 'echo opened; false'

  test("git keeps its text and says that no editor was opened, whichever way a person's editor is set", async () => {
    hostHas({ EDITOR: person, VISUAL: person, GIT_EDITOR: person, GIT_SEQUENCE_EDITOR: person })
    const command = `set -e; ${repository}; git config core.editor '${person}'; git config sequence.editor '${person}'
      git commit -q --allow-empty --amend; git rebase -qi HEAD~ >/dev/null; $EDITOR; git log --format=%s`
    const { text, detail } = await setUpShell().run(command)
    expect([detail, ...text.split('\n')]).toEqual([
      'exit code: 0',
      expect.stringMatching(/^No editor was opened.* unchanged: .*COMMIT_EDITMSG$/),
      expect.stringMatching(/^No editor was opened.* unchanged: .*git-rebase-todo$/),
      expect.stringMatching(/^No editor was opened/),
      'two',
      'one',
      '',
    ])
  })

  test("on a terminal, git opens vi in place of the person's editor", async () => {
    hostHas({ EDITOR: person, VISUAL: person, GIT_SEQUENCE_EDITOR: person })
    const { cwd, jobs, start, printed, settled } = setUpShell()
    const command = `${repository}; git rebase -qi HEAD~; echo; git log --format=is:%s`
    const id = start(command, { tty: true, env: { HOME: cwd } })
    await eventually(() => Buffer.from(jobs.peekBytes(id).bytes).toString()).toContain('pick')
    jobs.input(id, ':1s/pick/drop/\r:wq\r')
    await printed(id, 'is:one')
    expect((await settled(id)).text).not.toContain('is:two')
  })

  const write = `sh -c 'echo mine >"$0"'`
  test.each([
    ['git -c core.editor="$WRITE" commit -q --allow-empty --amend', {}, 'mine'],
    ['EDITOR=$WRITE git commit -q --allow-empty --amend', {}, 'mine'],
    ['git commit -q --allow-empty --amend', { EDITOR: write }, 'mine'],
    ['git commit -q --allow-empty --amend', { GIT_EDITOR: write }, 'mine'],
    ['git -c sequence.editor="sed -i.old s/^pick/drop/" rebase -qi HEAD~', {}, 'one'],
    ['GIT_EDITOR="sed -i.old s/^pick/drop/" git rebase -qi HEAD~', {}, 'one'],
  ])('an editor that is chosen for the job is used: %s %j', async (command, env, subject) => {
    const { text } = await setUpShell().run(`${repository}; ${command}; git log -1 --format=%s`, {
      env: { ...env, WRITE: write },
    })
    expect(text).toBe(`${subject}\n`)
  })

  test.each([undefined, 'dumb', 'no-such-terminal'])(
    "tput works when the host's TERM is %s",
    async (TERM) => {
      hostHas({ TERM })
      const { detail } = await setUpShell().run(
        'set -e; b=$(tput bold); red=$(tput setaf 1); plain=$(tput sgr0)',
      )
      expect(detail).toBe('exit code: 0')
    },
  )
})
