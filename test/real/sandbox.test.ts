import { once } from 'node:events'
import {
  chmodSync,
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import which from 'which'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { attempt } from '../../adapters/flow/attempt.js'
import { processes } from '../../adapters/process/process-host.js'
import { node, setUpShell } from '../adapters/producers/shell/support.js'
import { quote, scratchDirectory } from '../support/processes.js'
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
  test('a command writes in the workspace and the real /tmp, and a denial names its path', async () => {
    const { bash, cwd, elsewhere } = setUpSandbox()
    const temporary = scratchDirectory()
    expect(await bash(`echo a > a; echo b > ${temporary}/shot.png`)).toContain('exit code: 0]')
    expect([readdirSync(cwd), read(join(temporary, 'shot.png'))]).toEqual([['a'], 'b\n'])

    expect(await bash(`echo x > ${elsewhere}/x`)).toContain(
      `exit code: 1; the sandbox does not allow writing to ${elsewhere}/x; the user can allow it with --writable`,
    )
    expect(await bash(`touch ${elsewhere}/x; true`)).toContain('exit code: 0; the sandbox does not allow')
    expect(readdirSync(elsewhere)).toEqual([])
  })

  test.for(['workspace-write', 'read-only'])(
    'in %s, the words of an error alone are no denial',
    async (sandbox) => {
      const { bash } = setUpSandbox({ sandbox })
      const errors = [
        'EROFS: read-only file system',
        '/tmp/a: Read-only file system',
        '/etc/a: Permission denied',
      ]
      expect(await bash(`printf '%s\\n' ${errors.map(quote).join(' ')}; exit 1`)).toContain('exit code: 1]')
    },
  )

  test('read-only reads the workspace, and writes only in the temporary folder and what the host adds', async () => {
    const added = visibleDirectory()
    const { succeeding, cwd } = setUpSandbox({ sandbox: { mode: 'read-only', writable: [added] } })
    write(join(cwd, 'a'))
    const allowed = ['cat a', 'rm "$(mktemp)"', `touch ${added}/c`, 'cat <<<text']
    expect(await succeeding(...allowed, 'touch b', 'echo x > a', 'rm a', 'chmod 777 a')).toEqual(allowed)
  })

  test('a home in /tmp stays read-only, and a repository that holds the home widens nothing', async () => {
    const home = scratchDirectory()
    const cwd = join(home, 'project')
    mkdirSync(cwd)
    const { succeeding, outside } = setUpSandbox({ cwd })
    vi.stubEnv('HOME', home)
    outside('git init -q ~')
    expect(await succeeding('touch a', 'touch ~/.bashrc', `mv ~ ${home}.moved`)).toEqual(['touch a'])
  })

  test('a device that the host names can be opened', async () => {
    const device = ['/dev/fuse', '/dev/net/tun', '/dev/full'].find((path) =>
      attempt(() => !closeSync(openSync(path, 'r'))),
    )
    const { succeeding } = setUpSandbox({
      sandbox: { mode: 'workspace-write', writable: [device] },
    })
    expect(await succeeding(`: < ${device}`)).toHaveLength(1)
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

  test('a workdir that is missing fails the start', async () => {
    expect(await setUpSandbox().bash('pwd', { workdir: '/tmp/never-made' })).toContain(
      '[status: failed, could not start: the sandbox has no working directory /tmp/never-made]',
    )
  })

  test('a bubblewrap that has only the options of 0.6.1 will do', async () => {
    const { succeeding, outside } = setUpSandbox()
    outside('git init -q')
    const programs = visibleDirectory()
    const script = `#!/bin/bash
      [ "$1" != --help ] || exec echo usage
      [ "$1" != --args ] || { mapfile -d '' -u "$2" options; shift 2; }
      [[ "\${options[*]} $*" =~ bind-fd|disable-userns ]] || exec ${which.sync('bwrap')} "\${options[@]}" "$@"`
    writeFileSync(join(programs, 'bwrap'), script, { mode: 0o755 })
    vi.stubEnv('PATH', programs)
    expect(await succeeding(': > a', ': >> .git/config', ': > ~/a')).toEqual([': > a'])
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
    expect(text).toContain(`\n${env['odd-name']}\n`)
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

test("the tools' downloads are writable, and the programs in their folders are not", async () => {
  const { succeeding, outside } = setUpSandbox()
  for (const name of ['CARGO_HOME', 'GOPATH', 'GOMODCACHE', 'PNPM_HOME', 'XDG_DATA_HOME', 'XDG_CACHE_HOME'])
    vi.stubEnv(name, undefined)
  const open = ['~/.cargo/registry', '~/go/pkg/mod', '~/.local/share/pnpm/store']
  const shut = ['~/.cargo/bin', '~/go/bin', '~/.local/share/pnpm', '~/.npm/_npx', '~/.cache']
  outside(`mkdir -p ${[...open, ...shut].join(' ')}`)
  const writes = (folders) => folders.map((folder) => `mkdir -p ${folder}/a`)
  const allowed = writes([...open, '"${UV_CACHE_DIR:?}"', '"${pnpm_config_store_dir:?}"'])
  expect(await succeeding(...allowed, ...writes(shut))).toEqual(allowed)
})

describe('reaching', () => {
  test('a pid file works from call to call', async () => {
    const { bash, start, ended, jobs, owner } = setUpSandbox()
    const id = await start('sleep 300 & echo $! > pid; echo ready; wait $!')
    await jobs.watch(id, 20_000, owner, { pattern: 'ready' })
    await bash('kill $(cat pid)')
    expect((await ended(id)).snapshot.detail).toBe('exit code: 143')
  })

  test('credential files cannot be read, wherever they are moved, until the host names one', async () => {
    const [moved, key] = [visibleDirectory(), visibleDirectory()]
    const { succeeding, bash, home } = setUpSandbox({
      sandbox: { mode: 'workspace-write', readable: ['~/.kube'] },
    })
    vi.stubEnv('XDG_CONFIG_HOME', moved)
    vi.stubEnv('CODEX_HOME', moved)
    const inHome = (...names) => names.map((name) => join(home, name))
    const secret = [
      ...inHome(
        '.ssh/id_ed25519',
        '.aws/credentials',
        '.claude/.credentials.json',
        '.config/chromium/Cookies',
      ),
      join(moved, 'gh/hosts.yml'),
      join(moved, 'auth.json'),
      join(key, 'work'),
    ]
    const open = inHome(
      '.kube/config',
      '.ssh/known_hosts',
      '.ssh/id_ed25519.pub',
      '.npmrc',
      '.claude/skills/a/run',
    )
    for (const file of [...secret, ...open]) write(file, 'text')
    symlinkSync(join(key, 'work'), join(home, '.ssh/linked'))
    const reads = (files) => files.map((file) => `grep text ${file}`)
    expect(await succeeding(...reads(secret), ...reads(open))).toEqual(reads(open))
    for (const file of secret.slice(0, 2)) {
      expect(await bash(`cat ${file}`)).toContain(
        `the sandbox hides ${file}, which holds credentials; the user can allow it with --readable`,
      )
    }
  })

  test('a commit that ssh-agent would sign says what is out of reach', async () => {
    const { bash, outside, elsewhere } = setUpSandbox()
    const socket = join(elsewhere, 'agent')
    await listening({ path: socket })
    vi.stubEnv('SSH_AUTH_SOCK', socket)
    outside('git init -q; mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N "" -f ~/.ssh/key')
    const signing = '-c gpg.format=ssh -c user.signingKey="key::$(cat ~/.ssh/key.pub)"'
    expect(await bash(`git ${signing} commit -S --allow-empty -m a`)).toContain(`the sandbox hides ${socket}`)
  })

  // Root's files are root's own in its sandbox.
  test.skipIf(process.getuid() === 0)("ssh's refusal of a file of root's is explained", async () => {
    const { bash } = setUpSandbox()
    expect(await bash('echo Include /etc/ssh/ssh_config > config; ssh -F config -G host')).toContain(
      'the sandbox cannot show that root owns /etc/ssh/ssh_config',
    )
  })

  test("a command cannot look into the host, and has no capability and no descriptor of the host's", async () => {
    vi.stubEnv('SOME_API_KEY', 'dummy-key-for-tests')
    const { bash, succeeding } = setUpSandbox()
    const looks = ['cat environ', 'ls root/', 'ls cwd/', 'readlink fd/1', ': < mem']
    expect(await succeeding(...looks.map((look) => `cd /proc/${process.pid} && ${look}`))).toEqual([])
    expect(
      await bash('cat /proc/[0-9]*/environ 2>/dev/null | tr "\\0" "\\n" | grep -c "dummy-key-fo[r]"'),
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
    expect(await bash(`cat ${secrets}/a`)).toContain(`the sandbox hides ${secrets}/a`)
  })

  test('a socket that an earlier command serves is reached, and none that is served from outside', async () => {
    const { succeeding, bash, start, ended, jobs, owner, open, cwd, home, elsewhere } = setUpSandbox()
    const temporary = scratchDirectory()
    const foreign = await Promise.all(
      [elsewhere, cwd, temporary].map((folder) => listening({ path: join(folder, 'socket') })),
    )
    const path = JSON.stringify(join(temporary, 'own'))
    const server = await start(
      node(
        `(await import('node:net')).createServer((s) => s.end()).listen(${path}, () => console.log('ready'))`,
      ),
    )
    await jobs.watch(server, 20_000, owner, { pattern: '^ready' })
    const own = node(`(await import('node:net')).connect(${path})`)
    expect(await succeeding(...foreign, own)).toEqual([own])
    expect(await bash(foreign[0])).toContain(`the sandbox hides ${elsewhere}/socket`)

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
    expect(await bash(connect)).toContain('exit code: 1; the sandbox has the network turned off')
  })
})
