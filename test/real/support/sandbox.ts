import { execFileSync } from 'node:child_process'
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { setUpTools } from '../../adapters/hosts/tools/support.js'

/** A scratch folder that a sandbox cannot write in, which one in /tmp is not. */
export function visibleDirectory() {
  const directory = realpathSync(mkdtempSync('/var/tmp/xstate-jobs-test-'))
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }))
  return directory
}

/** Gives this process a home folder of the test's own. */
export function scratchHome() {
  const home = visibleDirectory()
  vi.stubEnv('HOME', home)
  onTestFinished(() => void vi.unstubAllEnvs())
  write(
    join(home, '.gitconfig'),
    '[user]\nname = Test\nemail = test@example.com\n[protocol "file"]\nallow = always\n',
  )
  return home
}

export function write(path, text = '') {
  mkdirSync(dirname(path), { recursive: true })
  writeFileSync(path, text)
}

export const read = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : undefined)

/** The tools in a sandbox, and a folder outside it. `outside` runs a command in the workspace with no sandbox. */
export function setUpSandbox(options = {}) {
  const home = scratchHome()
  const tools = setUpTools({ sandbox: 'workspace-write', ...options })
  const cwd = options.cwd ?? tools.cwd
  const bash = (command, more = {}) => tools.say('bash', { command, ...more })
  return {
    ...tools,
    cwd,
    home,
    elsewhere: visibleDirectory(),
    bash,
    outside: (command) => execFileSync('bash', ['-ec', command], { cwd, encoding: 'utf8', stdio: 'pipe' }),
    /** Those of the commands that succeed, each in a shell of its own. */
    succeeding: async (...commands) => {
      const script = commands.map((command, index) => `(${command}) >/dev/null 2>&1 && echo ${index}`)
      const { output, data } = await tools.call('bash', { command: `${script.join('\n')}\nexit 7` })
      if (data?.exitCode !== 7) throw new Error(`the commands did not run: ${output}`)
      return (output.match(/\d+/g) ?? []).map((index) => commands[index])
    },
  }
}
