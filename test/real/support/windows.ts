import { appendFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { spawn } from '@lydell/node-pty'
import xterm from '@xterm/headless'
import { onTestFinished } from 'vitest'
import { eventually } from '../../support/processes.js'
import { claudeCode, codex, dummyKey } from './products.js'

export const keys = { enter: '\r', escape: '\x1b', tab: '\t', up: '\x1b[A', down: '\x1b[B' }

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
  return { ...product, open: (args = []) => openWindow(product, args, /^❯/m) }
}

/** `codex`, for a person who trusts the working directory. `open(args)` opens a window. */
export function interactiveCodex(model, options?) {
  const product = codex(model, options)
  const trust = `\n[projects."${product.cwd}"]\ntrust_level = "trusted"\n`
  appendFileSync(join(product.configDirectory, 'config.toml'), trust)
  return { ...product, open: (args = []) => openWindow(product, args, /^›/m) }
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

  async function quit() {
    await submit('/exit')
    return closed
  }

  return { pid: child.pid, closed, screen, shows, press, submit, quit }
}
