import * as z from 'zod'
import type { AgentContext } from '../../../machines/agent/agent-setup.js'
import { prepareCheck, type RunToEnd } from '../../producers/shell/check.js'
import { sandboxAt } from '../../sandbox/options.js'
import { defineTool } from '../tools/tool.js'
import { inWorkspace, type AgentTool } from './options.js'
import type { Session } from './session.js'

export function roundText({ goal, maxRounds }: AgentContext): string {
  return (
    `Round ${goal!.round} of at most ${maxRounds} towards the goal that the user set:\n${goal!.objective}\n\n` +
    'Work on it. Call goal_report when it is met, or when only a person can help. Otherwise another round follows.'
  )
}

/** The model can report on a goal only while there is an active one. */
export function toolsOnOffer(session: Session): Record<string, AgentTool> {
  const objective = activeObjective(session)
  if (objective === undefined) return session.tools
  return { ...session.tools, goal_report: reportTool(session, objective) as AgentTool }
}

function reportTool(session: Session, objective: string) {
  const check = inWorkspace(session.options, session.options.check)
  const sandbox = session.options.sandbox && sandboxAt(session.options.cwd, session.options.sandbox)
  return defineTool(undefined, {
    effect: 'controls',
    description: 'Ends the rounds towards the current goal.',
    shape: {
      status: z.enum(['complete', 'blocked']),
      summary: z.string().describe('The evidence that it is met, or what a person must do.'),
    },
    async call({ status, summary }, signal) {
      const failure =
        status === 'complete' && check && (await prepareCheck(check, sandbox)(inForeground(session, signal)))
      if (failure) return { text: `The goal is not complete. ${failure}` }
      if (activeObjective(session) !== objective) return { text: 'That goal is no longer the active one.' }
      session.send({ type: status === 'complete' ? 'goal.completed' : 'goal.blocked', summary })
      return { text: `The goal is ${status}. Tell the user.` }
    },
  })
}

function inForeground({ jobs, owner }: Session, signal: AbortSignal): RunToEnd {
  return async (job, maxBytes) => {
    const { snapshot, release } = await jobs.runInForeground({ ...job, owner }, { signal })
    const ended = jobs.read(snapshot.id, owner, { maxBytes })
    release()
    return ended
  }
}

/** Until its first round the model has not heard of a goal, and a report can only be about the one before. */
function activeObjective({ agent }: Session): string | undefined {
  const snapshot = agent.getSnapshot() as { context: AgentContext; matches(state: object): boolean }
  const { goal } = snapshot.context
  return snapshot.matches({ open: { goal: 'active' } }) && goal?.round ? goal.objective : undefined
}
