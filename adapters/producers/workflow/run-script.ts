import { succeeded, type Json } from '../../../actors/index.js'
import type { Policy } from '../../sandbox/policy.js'
import { oneLine } from '../../text/wording.js'
import { Answers } from './answers.js'
import type { FromWorker, ThreadSettings } from './protocol.js'
import type { Run, RunResult } from './run.js'
import { startThread } from './thread.js'

export interface ScriptSettings extends ThreadSettings {
  graceMs: number
  policy: Policy | undefined
}

const unvalidated = 'the workflow ended before the answer was validated'

/** Runs a script in a worker thread and serves its calls. The thread has gone when this settles. */
export async function runScript(run: Run, settings: ScriptSettings): Promise<RunResult> {
  const { graceMs, policy, ...threadSettings } = settings
  const answers = new Answers()
  const verdicts = new Map<number, (fault: string | undefined) => void>()
  let begun = false
  let over = false
  let returned = false
  let graceTimer: NodeJS.Timeout | undefined

  let end: (result: RunResult | Error) => void
  const ended = new Promise<RunResult>((resolve, reject) => {
    end = (result) => {
      over = true
      if (result instanceof Error) reject(result)
      else resolve(result)
    }
  })
  const fail = (why: string): void => end(new Error(oneLine(why, 600)))

  const { send, terminate } = startThread(threadSettings, policy, (message) => {
    if (over) return
    begun = true
    if (message.type === 'agent') void serve(message)
    else if (message.type === 'verdict') verdicts.get(message.call)?.(message.fault)
    else if (message.type === 'fatal') fail(message.message)
    else if (message.type === 'out-of-memory') fail(`the script used more than ${settings.maxMemoryMb} MB`)
    else if (message.type !== 'returned') run.emit(message)
    // A script that caught its cancellation and returned has not done its work.
    else if (run.signal.aborted) fail('the script was cancelled')
    else {
      returned = true
      end({ data: JSON.parse(message.json) as Json })
    }
  })

  const serve = async ({ call, prompt, label, validates }: FromWorker & { type: 'agent' }): Promise<void> => {
    if (over || run.signal.aborted) return
    // The worker validates, because a pattern in a model's schema can take any time to match.
    const objection = (answer: string) =>
      new Promise<string | undefined>((resolve) => {
        if (over) resolve(unvalidated)
        verdicts.set(call, resolve)
        send({ type: 'validate', call, answer })
      })
    const child = await run.delegate(prompt, label, validates ? objection : undefined)
    if (succeeded(child)) answers.keep(call, child.output!)
    send({ type: 'answer', call, answer: succeeded(child) ? child.output! : null })
  }

  run.signal.addEventListener('abort', () => {
    if (over) return
    // It has no call to reject and nothing to wind up, and a busy machine may take seconds to start it.
    if (!begun) return fail('the script was cancelled')
    send({ type: 'cancel' })
    graceTimer = setTimeout(fail, graceMs, 'the script did not stop')
  })
  try {
    return await ended
  } finally {
    clearTimeout(graceTimer)
    for (const resolve of verdicts.values()) resolve(unvalidated)
    await terminate()
    if (!returned) run.write(answers.text())
  }
}
