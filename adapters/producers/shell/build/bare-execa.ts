// Stands in for execa in the keeper's bundle, where loading it would cost more than the rest of a keeper's start.
import { spawn, type SpawnOptions } from 'node:child_process'
import type { Writable } from 'node:stream'
import type { LaunchOptions } from '../../../process/launch.js'

/** As much as `launch` uses: bytes as an input, and a child that resolves at its end, with the cause if it never began. */
export function execa(
  file: string,
  args: readonly string[],
  options: LaunchOptions & Pick<SpawnOptions, 'detached'>,
) {
  const stdio = options.stdio.map((stream) => (stream instanceof Uint8Array ? 'pipe' : stream))
  const child = spawn(file, args, { ...options, stdio })
  for (const [fd, stream] of options.stdio.entries()) {
    if (stream instanceof Uint8Array) (child.stdio[fd] as Writable).on('error', () => {}).end(stream)
  }
  const ended = new Promise((resolve) =>
    child.on('error', (cause) => resolve({ cause })).on('exit', () => resolve({})),
  )
  // oxlint-disable-next-line unicorn/no-thenable -- execa's result is one
  return Object.assign(child, { then: ended.then.bind(ended) })
}
