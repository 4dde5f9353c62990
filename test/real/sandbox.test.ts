import { once } from 'node:events'
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { processes } from '../../adapters/process/process-host.js'
import { node, setUpShell } from '../adapters/producers/shell/support.js'
import { quote } from '../support/processes.js'
import { read, scratchHome, setUpSandbox, visibleDirectory, write } from './support/sandbox.js'

/** A server of the test's own, and a command that succeeds if it can connect to it. */
async function listening(where) {
  const server = createServer((socket) => socket.end()).listen(where)
  await once(server, 'listening')
  onTestFinished(() => void server.close())
  const address = JSON.stringify(where.path ? where : { host: '127.0.0.1', port: server.address().port })
  return node(`(await import('node:net')).connect(${address})`)
}

describe('writing', () => {
  test('a command writes in the workspace and a temporary folder, and a denial is explained', async () => {
    const { bash, cwd, elsewhere } = setUpSandbox()
    expect(await bash('echo a > a; echo b > /tmp/b; echo c > "$TMPDIR/c"')).toContain('exit code: 0]')
    expect(await bash('cat a /tmp/b /tmp/c')).toBe('a\nb\nc\n[status: completed, exit code: 0]')
    expect(readdirSync(cwd)).toEqual(['a'])

    const denied = await bash(`echo x > ${elsewhere}/x`)
    expect(denied).toContain(
      `exit code: 1; probably denied by the sandbox, which allows writes only in ${cwd}, /tmp`,
    )
    expect(denied).toContain('--writable')
    expect(await bash(`touch ${elsewhere}/x; true`)).toContain('exit code: 0; probably denied')
    expect(readdirSync(elsewhere)).toEqual([])
    expect(await bash('echo no; false')).not.toContain('sandbox')
  })

  test('read-only reads the workspace, and writes only in the temporary folder and what the host adds', async () => {
    const added = visibleDirectory()
    const { succeeding, cwd } = setUpSandbox({ sandbox: { mode: 'read-only', writable: [added] } })
    write(join(cwd, 'a'))
    const allowed = ['cat a', 'touch /tmp/b', `touch ${added}/c`, 'cat <<<text']
    expect(await succeeding(...allowed, 'touch b', 'echo x > a', 'rm a', 'chmod 777 a')).toEqual(allowed)
  })

  test('workdir, a link and a hard link widen nothing', async () => {
    const { bash, succeeding, elsewhere } = setUpSandbox()
    write(join(elsewhere, 'file'), 'kept')
    expect(
      await succeeding(`ln -s ${elsewhere} link`, 'touch link/a', `ln ${elsewhere}/file hard`),
    ).toHaveLength(1)
    for (const workdir of [elsewhere, 'link']) {
      expect(await bash('cat file; echo x > file', { workdir })).toMatch(/^kept.*Read-only file system/)
    }
    expect(readdirSync(elsewhere)).toEqual(['file'])
  })

  test('a workdir is looked for in the sandbox', async () => {
    const { bash } = setUpSandbox()
    await bash('mkdir /tmp/made-inside')
    expect(await bash('pwd', { workdir: '/tmp/made-inside' })).toMatch(/^\/tmp\/made-inside\n/)
    expect(await bash('pwd', { workdir: '/tmp/never-made' })).toContain(
      '[status: failed, could not start: the sandbox has no working directory /tmp/never-made]',
    )
  })

  test('variables arrive whole, and act on nothing outside the sandbox', async () => {
    scratchHome()
    const { run, cwd } = setUpShell()
    const elsewhere = visibleDirectory()
    write(join(cwd, 'start'), `touch ${elsewhere}/start; echo started`)
    for (const name of ['bwrap', 'bash', 'env']) {
      write(join(cwd, 'bin', name), `#!/bin/sh\ntouch ${elsewhere}/${name}`)
      chmodSync(join(cwd, 'bin', name), 0o755)
    }
    const env = {
      BASH_ENV: join(cwd, 'start'),
      // The loader of each program that gets these writes a file there.
      LD_DEBUG: 'files',
      LD_DEBUG_OUTPUT: join(elsewhere, 'loader'),
      PATH: `${cwd}/bin:/usr/bin:/bin`,
      TMPDIR: elsewhere,
      HOME: elsewhere,
      'odd-name': `a 'b' "c" \\_ \${V0}\n#d`,
    }
    const command = `touch "$TMPDIR/t" ~/h; unset LD_DEBUG; printenv odd-name`
    const { text } = await run(command, { env, sandbox: 'workspace-write' })
    expect(text).toContain('started\n')
    expect(text.endsWith(`${env['odd-name']}\n`)).toBe(true)
    expect(readdirSync(elsewhere)).toEqual([])

    await run('true', { env })
    expect(readdirSync(elsewhere).join()).toMatch(/loader.*start/)
  })

  test("a bwrap in the workspace is not taken from the host's PATH", async () => {
    const { bash, cwd, elsewhere } = setUpSandbox()
    write(join(cwd, 'bin/bwrap'), `#!/bin/sh\ntouch ${elsewhere}/ran`)
    chmodSync(join(cwd, 'bin/bwrap'), 0o755)
    vi.stubEnv('PATH', join(cwd, 'bin'))
    await expect(bash('true')).rejects.toThrow('the sandbox needs bubblewrap')
  })

  test('npm has a cache that it can write to', async () => {
    const { bash, cwd } = setUpSandbox()
    write(join(cwd, 'dependency/package.json'), '{"name":"dependency","version":"1.0.0"}')
    write(join(cwd, 'package.json'), '{}')
    const command = 'npm pack ./dependency && npm install --offline --no-audit ./dependency-1.0.0.tgz'
    expect(await bash(command)).toContain('exit code: 0]')
    expect(existsSync(join(cwd, 'node_modules/dependency/package.json'))).toBe(true)
  })
})

describe('reaching', () => {
  test('a command has no view of the host, no capability and no descriptor of the host', async () => {
    vi.stubEnv('SOME_API_KEY', 'dummy-key-for-tests')
    const { bash, succeeding } = setUpSandbox()
    const { pid } = process
    expect(await succeeding(`kill -0 ${pid}`, `cat /proc/${pid}/environ`, 'kill -0 $$')).toEqual([
      'kill -0 $$',
    ])
    expect(
      await bash(
        'cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr "\\0" "\\n" | grep -c "dummy-key-fo[r]"',
      ),
    ).toMatch(/^0\n/)
    expect(await bash('grep CapEff /proc/self/status')).toMatch(/CapEff:\s+0+\n/)
    expect(await bash('ls /proc/$$/fd; true')).toMatch(/^0\n1\n2\n\[/)
  })

  test("a command cannot reach a state folder, the user's folder, what the host hides or the host's scratch", async () => {
    const [cwd, secrets, temporary] = [visibleDirectory(), visibleDirectory(), visibleDirectory()]
    const store = openSqliteStore(join(cwd, 'deep/state'))
    const sandbox = { mode: 'workspace-write', hidden: [secrets, join(cwd, '.env')] }
    const { succeeding, bash, home } = setUpSandbox({ cwd, sandbox, registry: { store } })
    vi.stubEnv('TMPDIR', temporary)
    const files = [
      join(home, '.xstate-jobs/a'),
      join(secrets, 'a'),
      join(cwd, '.env'),
      join(processes.scratchFolder(), 'a'),
    ]
    for (const file of files) write(file, 'secret')
    const reads = [...files, 'deep/state/jobs.db'].map((file) => `cat ${file}`)
    const changes = [
      'touch deep/state/a',
      'mv deep other',
      'rmdir deep/state',
      'rm .env',
      'touch ~/.xstate-jobs/b',
    ]
    expect(await succeeding(...reads, ...changes, 'touch deep/a')).toEqual(['touch deep/a'])
    expect(await bash(`cat ${secrets}/a`)).toContain(`the sandbox hides what the machine has in ${secrets}`)
  })

  test('sockets outside the writable folders are out of reach, also one that a host opens later', async () => {
    const { succeeding, start, ended, jobs, owner, open, cwd, home, elsewhere } = setUpSandbox()
    const outside = await listening({ path: join(elsewhere, 'a socket') })
    const inside = await listening({ path: join(cwd, 'socket') })
    expect(await succeeding(outside, inside)).toEqual([inside])

    const id = await start('echo ready; until [ -e gate ]; do sleep 0.02; done; bash connect')
    await jobs.watch(id, 20_000, owner, { pattern: 'ready' })
    write(join(cwd, 'connect'), await listening({ path: join(home, '.xstate-jobs/host') }))
    open()
    await ended(id)
    expect(jobs.peek(id, owner).text).toContain('connect ENOENT')
  })

  test('the network is on unless the host turns it off, and then a failure is explained', async () => {
    const connect = await listening({ host: '127.0.0.1', port: 0 })
    expect(await setUpSandbox().bash(connect)).toContain('exit code: 0]')
    const { bash } = setUpSandbox({ sandbox: { mode: 'workspace-write', network: false } })
    expect(await bash(connect)).toContain(
      'exit code: 1; probably denied by the sandbox, which has the network turned off',
    )
  })
})

describe('what would run outside later', () => {
  const repository = 'git init -q; git commit -q --allow-empty -m first'

  test('git commits and branches, but its hooks and configuration do not change', async () => {
    const { succeeding, outside, bash, cwd } = setUpSandbox()
    outside(repository)
    const work =
      'echo a > a && git add -A && git commit -m a && git switch -c b && touch b && git stash -u && git clean -fd && git gc -q'
    expect(
      await succeeding(
        work,
        'touch .git/hooks/pre-commit',
        'git config alias.a status',
        'echo >> .git/config',
        'echo ../other > .git/commondir',
        'rm .git/commondir',
        'mv .git/hooks .git/old',
        'mv .git .old',
      ),
    ).toEqual([work])
    expect(outside('git ls-files; git status --porcelain')).toBe('a\n')
    expect(readdirSync(join(cwd, '.git')).join()).not.toContain('commondir')
    expect(await bash('git config alias.a status')).toContain("not to git's hooks and configuration")
  })

  test('the same holds for submodules, nested repositories and linked worktrees', async () => {
    const { succeeding, outside, elsewhere } = setUpSandbox()
    outside(`(cd ${elsewhere}; ${repository}); ${repository}; git submodule -q add ${elsewhere} a/b/c/d/sub
      git config extensions.worktreeConfig true; git worktree add -q trees/linked; git init -q vendor/nested`)
    const commits = ['a/b/c/d/sub', 'trees/linked', 'vendor/nested'].map(
      (tree) => `git -C ${tree} commit --allow-empty -m a`,
    )
    const files = [
      ...['config', 'hooks/pre-commit', 'commondir'].flatMap((name) => [
        `.git/modules/a/b/c/d/sub/${name}`,
        `vendor/nested/.git/${name}`,
      ]),
      ...['commondir', 'gitdir', 'config.worktree'].map((name) => `.git/worktrees/linked/${name}`),
      '.git/config.worktree',
      'a/b/c/d/sub/.git',
      'trees/linked/.git',
    ]
    const moves = ['a/b', '.git/modules', '.git/worktrees/linked', 'vendor'].map((path) => `mv ${path} moved`)
    expect(await succeeding(...commits, ...files.map((file) => `echo >> ${file}`), ...moves)).toEqual(commits)
  })

  test('a workspace that is a linked worktree commits once the host adds its repository', async () => {
    const [main, cwd] = [visibleDirectory(), visibleDirectory()]
    const sandbox = { mode: 'workspace-write', writable: [join(main, '.git')] }
    const { succeeding, outside } = setUpSandbox({ cwd, sandbox })
    outside(`cd ${main}; ${repository}; git worktree add -q ${cwd}`)
    const commit = 'git commit --allow-empty -m a'
    expect(
      await succeeding(commit, 'echo >> .git', 'git config a.b c', `touch ${main}/.git/hooks/a`),
    ).toEqual([commit])
  })

  test('hooks and settings that the configuration or a link puts in the workspace are guarded there', async () => {
    const { succeeding, outside } = setUpSandbox()
    outside(`${repository}; mkdir scripts; touch scripts/hook; ln -s ../../scripts/hook .git/hooks/pre-push
      git config include.path ../shared.config; git config -f shared.config core.hooksPath "my hooks/all"`)
    const changes = ['echo >> scripts/hook', 'echo >> shared.config', 'mkdir -p "my hooks/all"']
    expect(await succeeding(...changes, 'touch scripts/other')).toEqual(['touch scripts/other'])
  })

  test('what does not exist yet cannot be made, and nothing is left in its place', async () => {
    const { succeeding, cwd } = setUpSandbox()
    write(join(cwd, '.codex/config.toml'), 'kept')
    write(join(cwd, 'app/.claude/settings.json'), 'kept')
    const files = [
      '.claude/settings.json',
      '.codex/config.toml',
      '.vscode/tasks.json',
      'app/.claude/settings.json',
    ]
    const writes = files.map((file) => `mkdir -p $(dirname ${file}); echo x > ${file}`)
    expect(await succeeding(...writes, 'rm -rf .mcp.json; echo x > .mcp.json', 'git init')).toEqual([])
    expect(readdirSync(cwd)).toEqual(['.codex', 'app'])
  })

  test("one command's end does not lift the guard of another", async () => {
    const { bash, start, ended, jobs, owner, open, outside, cwd } = setUpSandbox()
    outside(repository)
    const id = await start(`echo ready; until [ -e gate ]; do sleep 0.02; done
      mkdir -p .claude; touch .claude/settings.json; echo x > .git/commondir`)
    await jobs.watch(id, 20_000, owner, { pattern: 'ready' })
    await bash('true')
    expect(outside('git status --porcelain; git clean -fd')).toBe('')
    open()
    await ended(id)
    expect(jobs.peek(id, owner).text.match(/Read-only file system/g)).toHaveLength(2)
    expect(readdirSync(cwd)).toEqual(['.git', 'gate'])
  })

  test('a link that cannot be guarded stops the command from running', async () => {
    const { bash, cwd } = setUpSandbox()
    mkdirSync(join(cwd, 'settings'))
    symlinkSync('settings', join(cwd, '.claude'))
    expect(await bash('touch ran')).toMatch(
      /failed, could not start: .* replacing the link .*\.claude; put a real/,
    )
    expect(readdirSync(cwd)).toEqual(['.claude', 'settings'])
  })

  // Root can look into any folder.
  test.skipIf(process.getuid() === 0)(
    'a folder that a command has closed hides nothing from the guards',
    async () => {
      const { bash, outside, cwd } = setUpSandbox()
      outside(`${repository}; git init -q vendor/nested`)
      await bash('chmod 100 vendor')
      expect(await bash('touch vendor/nested/.git/hooks/a')).toContain('Read-only file system')
      await bash('chmod 0 .')
      expect(await bash(`chmod 700 ${cwd}`, { workdir: '/' })).toContain(
        'could not start: the sandbox cannot look into',
      )
      for (const folder of [cwd, join(cwd, 'vendor')]) chmodSync(folder, 0o700)
    },
  )

  test('the host can open a guarded folder by naming it', async () => {
    const cwd = visibleDirectory()
    write(join(cwd, '.vscode/settings.json'))
    const { bash } = setUpSandbox({
      cwd,
      sandbox: { mode: 'workspace-write', writable: [join(cwd, '.vscode')] },
    })
    await bash(`echo ${quote('{}')} > .vscode/settings.json`)
    expect(read(join(cwd, '.vscode/settings.json'))).toBe('{}\n')
  })
})
