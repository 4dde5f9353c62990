// A day's work with git in a sandbox, and what stays guarded.
import { existsSync, mkdirSync, readdirSync, symlinkSync, watch } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Layout } from '../../adapters/sandbox/layout.js'
import { policyOf } from '../../adapters/sandbox/policy.js'
import { wasDenied } from '../../adapters/sandbox/wording.js'
import { eventually } from '../support/processes.js'
import { read, setUpSandbox, visibleDirectory, write } from './support/sandbox.js'

const mode = 'workspace-write'
const repository = 'git init -q -b main; git commit -q --allow-empty -m first'
const commit = 'git commit --allow-empty -m a'

/** Two branches in which these files differ. */
const differing = (...files) => `${repository}
  change() { for file in ${files.join(' ')}; do mkdir -p $(dirname $file); echo $1 > $file; done; git add -A; git commit -qm $1; }
  change old; git switch -qc other; change new; git switch -q main`

describe('ordinary work', () => {
  test("a switch updates an editor's settings and the project's own hooks", async () => {
    const { bash, outside } = setUpSandbox()
    outside(`${differing('.vscode/settings.json', '.husky/pre-commit')}; git config core.hooksPath .husky`)
    expect(await bash('git switch -q other; git status --porcelain; cat .vscode/* .husky/*')).toBe(
      'new\nnew\n[status: completed, exit code: 0]',
    )
  })

  test.for(['git init -q', 'git clone -q "$origin" .'])(
    '`%s` starts a project in an empty folder',
    async (start) => {
      const { bash, outside, elsewhere } = setUpSandbox()
      outside(`cd ${elsewhere}; ${repository}`)
      expect(await bash(`origin=${elsewhere}; ${start}`)).toContain('exit code: 0]')
      expect(await bash(commit)).toContain('exit code: 0]')
    },
  )

  test('nothing appears in a project, and the person can write its settings while a job runs', async () => {
    const { bash, start, jobs, owner, outside, cwd } = setUpSandbox()
    outside(repository)
    const events = []
    for (const folder of [cwd, join(cwd, '.git')]) {
      const watcher = watch(folder, (_, name) => events.push(name))
      onTestFinished(() => watcher.close())
    }
    await jobs.watch(await start('echo ready; sleep 300'), 20_000, owner, { pattern: 'ready' })
    await Promise.all([bash('true'), bash('true')])
    write(join(cwd, '.mcp.json'), '{}')
    await eventually(() => [...new Set(events)]).toEqual(['.mcp.json'])
  })

  test('a worktree or a clone that an earlier call made can be moved and removed', async () => {
    const { succeeding, outside, cwd } = setUpSandbox()
    outside(`${repository}; mkdir -p .claude/worktrees`)
    const steps = [
      'git worktree add trees/a && git worktree add .claude/worktrees/b && git clone . clone',
      `git -C .claude/worktrees/b ${commit.slice(4)} && git worktree move trees/a moved && mv clone copy`,
      'git worktree remove moved && git worktree remove .claude/worktrees/b && rm -rf copy trees',
    ]
    for (const step of steps) expect(await succeeding(step)).toEqual([step])
    expect(readdirSync(cwd)).toEqual(['.claude', '.git'])
  })

  test('nested repositories add nothing to a sandbox', () => {
    const { outside, cwd } = setUpSandbox()
    outside(repository)
    const rules = () =>
      new Layout(policyOf({ mode, workspace: cwd })).rules().filter(([path]) => path.startsWith(cwd))
    const before = rules()
    for (let index = 0; index < 300; index++) write(join(cwd, `nested-${index}/.git/config`))
    expect(rules()).toEqual(before)
  })

  test.for([
    ['a subfolder', 'main/app', 'mkdir app'],
    ['a linked worktree', 'linked', 'git worktree add -q ../linked'],
    ['a worktree under .claude', 'main/.claude/worktrees/a', 'git worktree add -q .claude/worktrees/a'],
    ['a submodule', 'main/sub', 'git clone -q . ../origin; git submodule -q add "$PWD/../origin" sub'],
  ])('a workspace that is %s commits, and its repository is guarded', async ([, path, make]) => {
    const top = visibleDirectory()
    const cwd = join(top, path)
    mkdirSync(cwd, { recursive: true })
    const { succeeding, outside } = setUpSandbox({ cwd })
    outside(`cd ${top}; rmdir ${cwd}; mkdir -p main; cd main; ${repository}; ${make}`)
    const work = `touch a && git add a && ${commit}`
    const refused = ['git config a.b c', 'touch "$(git rev-parse --git-path hooks)/a"', `touch ${top}/a`]
    expect(await succeeding(work, ...refused)).toEqual([work])
  })
})

describe('what would run outside later', () => {
  test('git commits and branches, but its hooks and configuration do not change', async () => {
    const { succeeding, outside } = setUpSandbox()
    outside(`${repository}; touch shared.config; git config include.path ../shared.config`)
    const work = `git add -A && ${commit} && git switch -c b && touch b && git stash -u && git clean -fd && git gc -q`
    const changes = ['touch .git/hooks/a', 'git config a.b c', 'echo >> .git/config', 'echo >> shared.config']
    expect(await succeeding(work, ...changes, 'mv .git/hooks .git/old', 'mv .git .old')).toEqual([work])
  })

  test("the same holds for submodules, and for the person's worktrees elsewhere", async () => {
    const { succeeding, outside, elsewhere } = setUpSandbox()
    outside(`(cd ${elsewhere}; ${repository}); ${repository}; git submodule -q add ${elsewhere} a/sub
      git worktree add -q ${elsewhere}/linked`)
    const work = `cd a/sub && ${commit}`
    const files = [
      '.git/modules/a/sub/config',
      '.git/modules/a/sub/hooks/a',
      'a/sub/.git',
      '.git/worktrees/linked/commondir',
    ]
    expect(
      await succeeding(work, ...files.map((file) => `echo >> ${file}`), 'mv .git/modules moved'),
    ).toEqual([work])
  })

  test('a pointer that a command wrote widens nothing', async () => {
    const { bash, outside, elsewhere } = setUpSandbox()
    outside(`cd ${elsewhere}; ${repository}; git worktree add -q linked`)
    for (const target of ['.git', '.git/worktrees/linked']) {
      outside('rm -f .git')
      await bash(`echo "gitdir: ${elsewhere}/${target}" > .git`)
      expect(await bash(`touch ${elsewhere}/${target}/a`)).toContain('the sandbox does not allow writing')
    }
  })

  test('a commondir that a command makes is removed', async () => {
    const { bash, outside, cwd } = setUpSandbox()
    outside(repository)
    expect(await bash('echo ../other > .git/commondir')).toContain(
      `the sandbox removed ${cwd}/.git/commondir`,
    )
    expect(existsSync(join(cwd, '.git/commondir'))).toBe(false)
  })

  test("agents' settings are guarded up to the repository's root, also through a link", async () => {
    const top = visibleDirectory()
    const cwd = join(top, 'app')
    for (const file of ['.mcp.json', 'app/.codex/config.toml', 'app/real/settings.json'])
      write(join(top, file))
    symlinkSync('real', join(cwd, '.claude'))
    symlinkSync('missing', join(cwd, '.mcp.json'))
    const { succeeding, outside } = setUpSandbox({ cwd })
    outside('git init -q ..')
    const files = ['../.mcp.json', '.codex/config.toml', '.claude/settings.json', '../other']
    expect(await succeeding(...files.map((file) => `echo >> ${file}`))).toEqual(['echo >> ../other'])
  })

  test('the host can make a path read-only, and open a guarded one', async () => {
    const cwd = visibleDirectory()
    const [writable, readOnly] = [['.claude', '.git/config'], ['.husky']].map((names) =>
      names.map((name) => join(cwd, name)),
    )
    const { succeeding, bash, outside } = setUpSandbox({ cwd, sandbox: { mode, writable, readOnly } })
    outside(`${repository}; mkdir .claude .husky`)
    expect(await succeeding('touch .claude/a', 'git remote add origin /a')).toHaveLength(2)
    expect(await bash('touch .husky/a')).toContain(`the sandbox keeps ${cwd}/.husky/a read-only`)
  })
})

describe('when git cannot update a guarded file', () => {
  test.for(['git push -u origin main', 'git remote add other /a', 'git branch -m renamed'])(
    '`%s` says what is left to do',
    async (command) => {
      const { bash, outside, cwd } = setUpSandbox()
      outside(`${repository}; git init -q --bare origin.git; git remote add origin "$PWD/origin.git"`)
      const answer = await bash(command)
      expect(answer).toContain(`; the sandbox guards ${cwd}/.git/config`)
      expect(answer).toContain('To finish')
    },
  )

  test('a switch that exits with 0 says so too, and the remedy works', async () => {
    const { bash, outside, cwd } = setUpSandbox()
    outside(differing('.claude/settings.json', '.mcp.json'))
    const answer = await bash('git switch other')
    expect(answer).toContain(`Git could not update ${cwd}/.claude/settings.json, ${cwd}/.mcp.json`)
    expect([wasDenied(answer), wasDenied('could not start: the sandbox failed')]).toEqual([true, false])
    expect(outside('git restore .claude/settings.json .mcp.json; git status --porcelain')).toBe('')
    expect(read(join(cwd, '.mcp.json'))).toBe('new\n')
  })

  test('so does a command that hides what git printed, and only that one', async () => {
    const { bash, outside, cwd } = setUpSandbox()
    outside(`${differing('.claude/settings.json')}; echo mine > .claude/notes`)
    const plain = '(no output)\n[status: completed, exit code: 0]'
    expect(await bash('git add -A; git commit -qm notes')).toBe(plain)
    expect(await bash('git switch other &>/dev/null')).toContain(`${cwd}/.claude/settings.json`)
    expect(await bash('git remote add origin /a &>/dev/null; true')).toContain('Git did not save a setting')
    expect(await bash('git status &>/dev/null')).toBe(plain)
  })

  test("a switch that also sets an upstream never advises restoring or deleting git's configuration", async () => {
    const { bash, outside, cwd } = setUpSandbox()
    outside(differing('.claude/settings.json'))
    const answer = await bash('git switch --track -c copy other')
    expect(answer).toContain(`Git could not update ${cwd}/.claude/settings.json, so`)
    expect(answer).toMatch(/`git branch -u`.*give bash outside_sandbox/)
  })

  test('a submodule is finished by saving its setting, as the command cannot be repeated', async () => {
    const { bash, outside, elsewhere } = setUpSandbox()
    outside(`(cd ${elsewhere}; ${repository}); ${repository}`)
    const answer = await bash(`git submodule add ${elsewhere} sub`)
    expect(answer).toContain('`git submodule update --init`')
    expect(answer).not.toMatch(/repeat|has happened/)
    outside('git submodule update --init')
    expect(await bash('git submodule status')).toMatch(/^ \w+ sub /)
  })

  test('a merge that stops says to undo what it left, and the remedy works', async () => {
    const { bash, outside } = setUpSandbox()
    outside(differing('.claude/settings.json', 'plain'))
    expect(await bash('git merge other')).toContain('undo what it did to other files')
    expect(await bash('git status --porcelain; git restore plain')).toContain(' M plain\n')
    expect(outside('git merge -q other; git status --porcelain; cat .claude/*')).toBe('new\n')
  })

  test('the path that the note gives for --writable lets the switch through', async () => {
    const { bash, outside, cwd } = setUpSandbox()
    outside(differing('.claude/settings.json'))
    const writable = /--writable (\S+)\./.exec(await bash('git switch other'))?.slice(1)
    outside('git switch -qf main')
    const opened = setUpSandbox({ cwd, sandbox: { mode, writable } })
    expect(await opened.bash('git switch -q other; cat .claude/*')).toBe(
      'new\n[status: completed, exit code: 0]',
    )
  })
})

describe('a refused write whose error does not say so', () => {
  test('a push to a repository on this machine names that repository', async () => {
    const { bash, outside, elsewhere } = setUpSandbox()
    outside(`${repository}; git init -q --bare ${elsewhere}`)
    for (const remote of [elsewhere, `file://${elsewhere}`])
      expect(await bash(`git push ${remote} main`)).toContain(`does not allow writing to ${elsewhere};`)
  })

  test("Node's recursive mkdir, as in `npm install -g`, names the folder", async () => {
    const { bash, elsewhere } = setUpSandbox()
    const answer = await bash(`node -e 'fs.promises.mkdir("${elsewhere}/a", { recursive: true })'`)
    expect(answer).toContain(`does not allow writing to ${elsewhere}/a;`)
  })
})
