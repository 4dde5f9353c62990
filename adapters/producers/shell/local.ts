// A command that ends with this host.
import type { JobHooks, JobId, Successor } from '../../../actors/index.js'
import type { ProcessHost } from '../../process/process-host.js'
import { leftoversLabel } from './command-text.js'
import { exitedWith, withHeir } from './ending.js'
import { admitInput, freshInput } from './input.js'
import { runCommand, type RunOptions } from './run-command.js'
import { checkSize } from './terminal-size.js'

export function runLocal(host: ProcessHost, options: RunOptions, env: NodeJS.ProcessEnv): JobHooks {
  const { timeoutMs } = options
  const startedAt = performance.now()
  let startSuccessor: (successor: Successor) => JobId
  const { work, stdin, terminalPath, send, resize } = runCommand(host, options, env, (leftovers, rest) => {
    const elapsedMs = Math.floor(performance.now() - startedAt)
    const id = startSuccessor({ label: leftoversLabel, timeoutMs, elapsedMs, run: () => rest })
    return withHeir(exitedWith(leftovers.exitCode), leftovers, id)
  })
  const hooks: JobHooks = {
    ...work,
    ...(options.adoptLeftovers && { onSuccession: (start) => (startSuccessor = start) }),
  }
  if (!stdin) return hooks

  let state = freshInput
  return {
    ...hooks,
    resize(size) {
      checkSize(size)
      resize(size)
    },
    pressCtrlC() {
      state = { ...state, lineBytes: 0 }
      work.pressCtrlC()
    },
    input(text, { close }) {
      const terminal = terminalPath === undefined ? undefined : { path: terminalPath }
      const now = { ...state, isClosed: !stdin.writable }
      const admitted = admitInput(now, { text, close }, stdin.writableLength, terminal)
      state = admitted.state
      send(admitted)
    },
  }
}
