import { setTimeout as sleep } from 'node:timers/promises'
import { createJobRegistry } from 'xstate-jobs'
import { acpProvider, claudeCodeProvider, codexProvider, subagentJob } from 'xstate-jobs/subagent'
import type { SubagentProvider } from 'xstate-jobs/subagent'
import { createDelegationTools, createJobTools } from 'xstate-jobs/tools'

// A stand-in for a real agent, so that this runs without a model.
const provider: SubagentProvider = {
  name: 'reviewer',
  description: 'Reviews code, and changes nothing.',
  start: ({ prompt, signal }) => ({
    result: sleep(10, `${prompt}: no bugs found`, { signal }),
    dispose() {},
  }),
}

const jobs = createJobRegistry()
jobs.attachController('example')
const owner = jobs.createOwner('chat-1')

const id = jobs.start(subagentJob({ provider, description: 'review', prompt: 'Review a.ts', owner }))
const { status } = await jobs.wait(id, 600_000, owner)
console.log(id, status) // prints: subagent-1 completed
console.log(jobs.read(id, owner).text) // prints: Review a.ts: no bugs found

const subagents = [
  codexProvider(),
  claudeCodeProvider({ name: 'fixer', permissionMode: 'acceptEdits', allowedTools: ['Bash(npm test:*)'] }),
  acpProvider({ command: 'my-agent', args: ['--acp'] }),
]
const { tools } = createJobTools({ jobs, owner, subagents })
console.log(Object.keys(tools).slice(-3).join(' ')) // prints: subagent_codex subagent_fixer subagent_acp

const { subagent_reviewer } = createDelegationTools({ subagents: [provider] })
const answer = await subagent_reviewer?.execute({ description: 'review', prompt: 'Review b.ts' })
console.log(answer?.text) // prints: Review b.ts: no bugs found

const editor = codexProvider({ name: 'editor', sandbox: 'workspace-write' })
console.log(editor.description) // prints: Codex, a coding agent, in its workspace-write sandbox.

const planner = claudeCodeProvider({ name: 'planner', permissionMode: 'plan' })
console.log(planner.description) // prints: Claude Code, a coding agent, in its plan permission mode.

const helper = acpProvider({ command: 'my-agent', args: ['--acp'], permissions: 'allow' })
console.log(helper.description) // prints: The agent my-agent.

await jobs.dispose()
