import { constants } from 'node:os'
import { builtFile } from '../../package/built-file.js'
import { describeExit, processes } from '../../process/process-host.js'
import { Enclosure, enforceable } from '../../sandbox/enclosure.js'
import { installation } from '../../sandbox/guards.js'
import { sandboxAt, type Sandbox } from '../../sandbox/options.js'
import type { Policy } from '../../sandbox/policy.js'
import { messageOf, oneLine } from '../../text/wording.js'
import { decode, encode, type FromWorker, type ThreadSettings, type ToWorker } from './protocol.js'

/** A script needs only this package's code, so it gets less than any command does. */
export function policyForScript(sandbox: Sandbox): Policy {
  const { hidden } = sandboxAt('.', sandbox)
  const policy = enforceable({ mode: 'read-only', workspace: installation(), hidden, network: false })
  return { ...policy, temporary: [], cache: undefined, caches: [] }
}

/**
 * Starts a script's worker thread in a process of its own. V8 aborts the whole process when one large allocation
 * passes a thread's limit, as a growing Map does, and the host's `--max-old-space-size` would override that limit.
 */
export function startThread(
  settings: ThreadSettings,
  policy: Policy | undefined,
  receive: (message: FromWorker) => void,
) {
  let lastWords = ''
  const enclosure = policy && new Enclosure(processes, policy)
  const { stdin, stop, started, ended } = processes.spawn({
    script: 'ulimit -c 0; exec "$@"',
    args: [process.execPath, builtFile('adapters/producers/workflow/relay.js')],
    cwd: '/',
    env: {},
    input: 'socket',
    graceMs: 100,
    wrap: enclosure?.wrap,
    onOutput: decode(receive),
    onErrorOutput: (bytes) => (lastWords = (lastWords + Buffer.from(bytes).toString()).slice(0, 8192)),
  })
  stdin?.on('error', () => {}).write(encode(settings))
  const gone = ended
    .then(
      async (ending): Promise<FromWorker> => {
        // V8 aborts when an allocation is too large for it to stop the thread in good order.
        const aborted = ending.signal === 'SIGABRT' || ending.exitCode === 128 + constants.signals.SIGABRT
        if (aborted) return { type: 'out-of-memory' }
        const failure = (await started) === undefined && enclosure?.failure(lastWords)
        if (failure) return { type: 'fatal', message: `could not start the script: ${failure}` }
        const how = describeExit(ending)
        return { type: 'fatal', message: `the script's process ended (${how}) ${oneLine(lastWords, 300)}` }
      },
      (error: unknown): FromWorker => ({
        type: 'fatal',
        message: `could not start the script: ${messageOf(error)}`,
      }),
    )
    .finally(enclosure?.close)
    .then(receive)
  return {
    send: (message: ToWorker): void => void stdin?.write(encode(message)),
    terminate: (): Promise<void> => {
      stop()
      return gone
    },
  }
}
