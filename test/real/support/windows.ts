import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { spawn } from '@lydell/node-pty'
import xterm from '@xterm/headless'
import { execa } from 'execa'
import { onTestFailed, onTestFinished } from 'vitest'
import { eventually } from '../../support/processes.js'
import { claudeCode, codex, dummyKey } from './products.js'

export const keys = { enter: '\r', escape: '\x1b', tab: '\t', up: '\x1b[A', down: '\x1b[B', right: '\x1b[C' }

const size = { cols: 160, rows: 100 }

/** `claudeCode`, for a person who has been through its first-run questions. `open(args)` opens a window. */
export function interactiveClaudeCode(model, options?) {
  const product = claudeCode(model, options)
  const answers = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [dummyKey.slice(-20)], rejected: [] },
    projects: { [product.cwd]: { hasTrustDialogAccepted: true } },
  }
  writeFileSync(join(product.configDirectory, '.claude.json'), JSON.stringify(answers))
  const open = (args = []) => openWindow(product, args, /^❯/m)

  /** A window takes a prompt before its servers are up. This one has ours. */
  async function openWithTools(args = []) {
    const window = open(args)
    await window.submit('/mcp')
    await window.shows(/jobs.*\d+ tools/)
    window.press(keys.escape)
    await eventually(window.screen).not.toMatch(/jobs.*\d+ tools/)
    return window
  }

  return { ...product, open, openWithTools }
}

/**
 * `codex`, for a person who trusts the working directory. `open(args)` opens a window.
 *
 * As it does by default, it runs its threads in a daemon, which outlives the windows. That ends at `stopDaemon()`, or
 * with the working directory when the test ends.
 */
export function interactiveCodex(model, options?) {
  const product = codex(model, options)
  const { executable, cwd, env, configDirectory } = product
  const file = join(configDirectory, 'config.toml')
  const config = readFileSync(file, 'utf8').replace('daemon_auto_start = false\n', '')
  writeFileSync(file, `${config}\n[projects."${cwd}"]\ntrust_level = "trusted"\n`)
  // Whatever the daemon or a plugin would fetch goes no further than loopback.
  env.HTTPS_PROXY = model.url
  const stopDaemon = () => execa(executable, ['app-server', 'daemon', 'stop'], { env, extendEnv: false })
  return { ...product, stopDaemon, open: (args = []) => openWindow(product, args, /^› Ask Codex/m) }
}

/** Runs the program on a terminal of its own, until it quits or the test ends. */
function openWindow({ executable, cwd, env }, args, inputLine) {
  const terminal = new xterm.Terminal({ ...size, allowProposedApi: true })
  const child = spawn(executable, args, { ...size, name: 'xterm-256color', cwd, env })
  let isOpen = true
  const closed = new Promise((resolve) => child.onExit(resolve)).finally(() => (isOpen = false))
  child.onData((data) => terminal.write(data))
  // The programs ask the terminal questions, such as where its cursor is.
  terminal.onData((data) => isOpen && child.write(data))
  onTestFailed(() => console.error(screen()))
  onTestFinished(async () => {
    if (isOpen) process.kill(-child.pid, 'SIGKILL')
    await closed
  })

  /** The text of the window, with what has scrolled out of it. */
  function screen() {
    const { active } = terminal.buffer
    const lines = Array.from({ length: active.length }, (_, y) => active.getLine(y).translateToString(true))
    return lines.join('\n').trimEnd()
  }

  const shows = (pattern) => eventually(screen).toMatch(pattern)
  const press = (key) => child.write(key)

  /** Enters a prompt or a slash command. It is pasted, since Codex takes an Enter after fast typing for a new line. */
  async function submit(text) {
    const copies = () => screen().split(text).length
    await shows(inputLine)
    const before = copies()
    press(`\x1b[200~${text}\x1b[201~`)
    await eventually(copies).toBeGreaterThan(before)
    press(keys.enter)
  }

  /** Takes a numbered choice in a dialog of Codex. A new dialog ignores keys at first, so the number is repeated. */
  async function choose(words) {
    const choice = new RegExp(`(\\d)\\. ${words}`)
    await shows(choice)
    const [line, number] = choice.exec(screen())
    await eventually(() => {
      if (screen().includes(`› ${line}`)) return true
      press(number)
    }).toBe(true)
    press(keys.enter)
    await eventually(screen).not.toContain(line)
  }

  async function quit() {
    await submit('/exit')
    return closed
  }

  return { pid: child.pid, closed, screen, shows, press, submit, choose, quit }
}
