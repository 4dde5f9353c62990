import type { Actor } from 'xstate'
import { stopActor } from '../../../../actors/internal.js'
import * as z from 'zod'
import type { Undo } from '../../../../actors/index.js'
import { goalMachine, type GoalContext } from '../../../../machines/agent/goal-machine.js'
import { prepareCheck, type RunToEnd } from '../../../producers/shell/check.js'
import { sandboxAt } from '../../../sandbox/options.js'
import { defineTool } from '../../tools/tool.js'
import { createUnder } from '../actors.js'
import { latestGoal, unfinishedGoal } from '../log/entries.js'
import type { Plugin, PluginAdditions, PluginHost } from '../plugin.js'
import type { AgentTool } from '../tool.js'
import { inWorkspace } from './workspace.js'

type GoalActor = Actor<typeof goalMachine>

/** Runs the goal's chart: rounds for an idle agent, and `goal_report` to end them. */
export const goals: Plugin = {
  name: 'goals',
  toolNames({ check }) {
    if (check !== undefined) prepareCheck(check)
    return ['goal_report']
  },
  setup(add, agent) {
    const goal = startGoal(add, agent)
    const interrupt = (why: string) => goal.send({ type: 'interrupted', why })
    for (const type of ['goal.set', 'goal.pause', 'goal.resume', 'goal.cancel'] as const)
      add.on(type, (command) => goal.send(command))
    add.on('cancel', () => interrupt('The turn was cancelled.'))
    add.on('turn.ended', ({ reason }) => reason === 'failed' && interrupt('The turn failed.'))
    add.reminder(() => {
      const latest = latestGoal(agent.log.entries)
      return latest && `The goal (${latest.status}): ${latest.objective}`
    })
    add.undo(() => {
      if (!agent.isEnding()) interrupt('The plugin goals was removed.')
      stopActor(goal)
    })
  },
}

function startGoal(add: PluginAdditions, agent: PluginHost): GoalActor {
  let stopWaiting: Undo | undefined
  let withdrawTool: Undo | undefined
  const chart = goalMachine.provide({
    actions: {
      awaitIdle() {
        stopWaiting?.()
        stopWaiting = add.whenIdle(() =>
          goal.send(
            agent.tokensLeft() > 0
              ? { type: 'idle' }
              : { type: 'interrupted', why: 'The token budget is spent.' },
          ),
        )
      },
      beginRound({ context }) {
        agent.record({ type: 'goal', status: 'active', ...context.goal! })
        agent.wake(roundText(context), { cause: 'goal' })
        offerTool(context, 'active')
      },
      recordGoal({ context }, change) {
        offerTool(context, change.status)
        agent.record({ type: 'goal', ...context.goal!, ...change })
        agent.emit({ type: 'goal.changed', ...context.goal!, ...change })
      },
      refuseBlank: () =>
        agent.emit({ type: 'refused', message: 'goal.set needs some text as its objective' }),
    },
  })
  /** Until its first round the model has not heard of a goal, and a report can only be about the one before. */
  const offerTool = ({ goal: current }: GoalContext, status: string): void => {
    withdrawTool?.()
    if (status === 'active' && current?.round)
      withdrawTool = add.tool('goal_report', reportTool(agent, goal, current.objective))
  }
  const { maxRounds = 10 } = agent.options
  const goal: GoalActor = createUnder(agent.ref, 'goal', chart, {
    maxRounds,
    goal: unfinishedGoal(agent.log.entries),
  })
  return goal.start()
}

function roundText({ goal, maxRounds }: GoalContext): string {
  return (
    `Round ${goal!.round} of at most ${maxRounds} towards the goal that the user set:\n${goal!.objective}\n\n` +
    'Work on it. Call goal_report when it is met, or when only a person can help. Otherwise another round follows.'
  )
}

function reportTool(agent: PluginHost, goal: GoalActor, objective: string): AgentTool {
  const { options } = agent
  const check = inWorkspace(options, options.check)
  const sandbox = options.sandbox && sandboxAt(options.cwd, options.sandbox)
  return defineTool(undefined, {
    effect: 'controls',
    description: 'Ends the rounds towards the current goal.',
    shape: {
      status: z.enum(['complete', 'blocked']),
      summary: z.string().describe('The evidence that it is met, or what a person must do.'),
    },
    async call({ status, summary }, signal) {
      const failure =
        status === 'complete' && check && (await prepareCheck(check, sandbox)(inForeground(agent, signal)))
      if (failure) return { text: `The goal is not complete. ${failure}` }
      const { value, context } = goal.getSnapshot()
      if (value !== 'active' || context.goal?.objective !== objective || context.goal.round === 0) {
        return { text: 'That goal is no longer the active one.' }
      }
      goal.send({ type: status === 'complete' ? 'goal.completed' : 'goal.blocked', summary })
      return { text: `The goal is ${status}. Tell the user.` }
    },
  }) as AgentTool
}

function inForeground({ jobs, owner }: PluginHost, signal: AbortSignal): RunToEnd {
  return async (job, maxBytes) => {
    const { snapshot, release } = await jobs.runInForeground({ ...job, owner }, { signal })
    const ended = jobs.read(snapshot.id, owner, { maxBytes })
    release()
    return ended
  }
}
