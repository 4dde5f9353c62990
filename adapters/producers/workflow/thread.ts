import { builtFile } from '../../package/built-file.js'
import { describeExit, processes } from '../../process/process-host.js'
import { messageOf, oneLine } from '../../text/wording.js'
import { decode, encode, type FromWorker, type ThreadSettings, type ToWorker } from './protocol.js'

/**
 * Starts a script's worker thread in a process of its own. V8 aborts the whole process when one large allocation
 * passes a thread's limit, as a growing Map does, and the host's `--max-old-space-size` would override that limit.
 */
export function startThread(settings: ThreadSettings, receive: (message: FromWorker) => void) {
  let lastWords = ''
  const { stdin, stop, ended } = processes.spawn({
    script: 'ulimit -c 0; exec "$@"',
    args: [process.execPath, builtFile('adapters/producers/workflow/relay.js')],
    cwd: '/',
    env: {},
    stdin: true,
    graceMs: 100,
    onOutput: decode(receive),
    onErrorOutput: (bytes) => (lastWords = (lastWords + Buffer.from(bytes).toString()).slice(0, 8192)),
  })
  stdin?.on('error', () => {}).write(encode(settings))
  const gone = ended
    .then(
      (ending): FromWorker => {
        // V8 aborts when an allocation is too large for it to stop the thread in good order.
        if (ending.signal === 'SIGABRT') return { type: 'out-of-memory' }
        const how = describeExit(ending)
        return { type: 'fatal', message: `the script's process ended (${how}) ${oneLine(lastWords, 300)}` }
      },
      (error: unknown): FromWorker => ({
        type: 'fatal',
        message: `could not start the script: ${messageOf(error)}`,
      }),
    )
    .then(receive)
  return {
    send: (message: ToWorker): void => void stdin?.write(encode(message)),
    terminate: (): Promise<void> => {
      stop()
      return gone
    },
  }
}
