// What the person sees of the agent's work, and how they are asked.
import { messageOf } from '../../../text/wording.js'
import type { AgentOptions, Plugin } from '../../agent/index.js'
import type { Terminal } from './terminal.js'
import { brief, briefCall, wholeCall } from './wording.js'

const howToAllow =
  "with no terminal, a call that needs permission is denied; a --profile allows it with, for example: export default { policy: { bash: 'allow' } }"

/** Shows calls and jobs on stderr. `approve` is absent if there is nobody to ask. */
export function personAt(terminal: Terminal): { progress: Plugin; approve: AgentOptions['approve'] } {
  let ownId: string | undefined
  const progress: Plugin = {
    name: 'xstate-jobs/progress',
    inherited: false,
    setup(add, { owner, options, warn }) {
      ownId = owner.id
      // The SDK would print a notice on stdout, which is for the answer.
      globalThis.AI_SDK_LOG_WARNINGS ??= ({ warnings }) => {
        for (const warning of warnings) warn(`the model's provider warns: ${JSON.stringify(warning)}`)
      }
      const inBackground = new Set<string>()
      add.on('call.started', ({ name, input }) => terminal.print(`• ${briefCall(name, input)}`))
      add.on('call.ended', ({ name, ok, denied, result, jobId }) => {
        if (jobId) inBackground.add(jobId)
        if (ok) return
        terminal.print(`  ${brief(`${name}: ${result.type === 'error-text' ? result.value : 'it failed'}`)}`)
        if (denied && !options.approve) warn(howToAllow)
      })
      add.on('job.ended', ({ job: { id, status, detail } }) => {
        if (inBackground.delete(id))
          terminal.print(`• ${brief(`${id} ${status}${detail ? ` (${detail})` : ''}`)}`)
      })
      add.on('retry', ({ error }) => terminal.tell(`trying again: ${messageOf(error)}`))
    },
  }
  if (!terminal.keyboard) return { progress, approve: undefined }
  return {
    progress,
    async approve(call) {
      const question = wholeCall(call, call.agentId !== ownId)
      const answer = (await terminal.ask(question, 'Allow it? [y/N] ', call.signal)).trim()
      if (/^y(es)?$/i.test(answer)) return true
      return { approved: false, reason: /^(no?)?$/i.test(answer) ? undefined : answer }
    },
  }
}
