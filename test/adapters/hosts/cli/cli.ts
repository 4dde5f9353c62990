import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'
import { onTestFinished } from 'vitest'

export const bin = fileURLToPath(new URL('../../../../dist/adapters/hosts/cli/bin.js', import.meta.url))

/** Starts the built bin in an empty directory, where its jobs can signal each other with files. */
export function cli(args, options = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'xstate-jobs-cli-'))
  const child = execa(process.execPath, [bin, ...args], { cwd, reject: false, ...options })
  onTestFinished(async () => {
    child.kill()
    await child
    rmSync(cwd, { recursive: true, force: true })
  })
  return Object.assign(child, { directory: cwd })
}

export function printed(child, pattern) {
  let text = ''
  return new Promise((resolve) => {
    child.stdout.on('data', (chunk) => {
      const match = pattern.exec((text += chunk))
      if (match) resolve(match)
    })
  })
}

export const outputOf = (stdout, id) =>
  stdout.split('\n').flatMap((line) => (line.startsWith(`${id} | `) ? [line.slice(id.length + 3)] : []))
