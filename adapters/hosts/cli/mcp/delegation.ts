import {
  claudeCodeProvider,
  codexProvider,
  type ClaudeCodeOptions,
  type CodexOptions,
  type SubagentProvider,
} from '../../../producers/subagent/index.js'
import type { DelegationOptions } from '../../tools/index.js'

export interface DelegationFlags {
  cwd?: string
  passEnv?: string[]
  env?: Record<string, string>
  /** Each is a product, or `product:mode`. */
  subagent?: string[]
  workflow?: boolean
  ralph?: boolean
  check?: string
  maxDepth?: number
  trustProject?: boolean
}

/** Workflows and Ralph run their children on the first subagent. */
export function delegationFrom(flags: DelegationFlags & { sandbox?: string }): DelegationOptions {
  const { cwd, env, passEnv = [], subagent = [], workflow, ralph, check, maxDepth, trustProject } = flags
  if (flags.sandbox && flags.subagent)
    throw new Error('--subagent cannot go with --sandbox: that agent would run outside it')
  const choices = [...new Set(subagent.map(asMeant))]
  const subagents = choices.map((choice) => providerFor(choice, choices, { cwd, env, passEnv, trustProject }))
  const [provider] = subagents
  if (flags.subagent?.length === 0) throw new Error('--subagent is empty; choose codex or claude-code')
  if (check !== undefined && !ralph) throw new Error('--check is the check of --ralph; add that too')
  if (check?.trim() === '') throw new Error('--check needs a command, but it is empty')
  if (!provider && (workflow || ralph)) {
    throw new Error(`--${workflow ? 'workflow' : 'ralph'} needs an agent to run; add --subagent`)
  }
  return {
    subagents,
    maxDepth,
    workflow: provider && workflow ? { provider } : undefined,
    ralph:
      provider && ralph
        ? { provider, check: check === undefined ? check : { command: check, cwd, env, passEnv } }
        : undefined,
  }
}

function asMeant(choice: string): string {
  const [, product = '', mode] = /^([^:]*):?(.*)$/s.exec(choice)!
  return product.toLowerCase().replace(/^claude(?:[-_]?code)?$/, 'claude-code') + (mode ? `:${mode}` : '')
}

function providerFor(
  choice: string,
  all: string[],
  { trustProject, ...shared }: Pick<ClaudeCodeOptions, 'cwd' | 'env' | 'passEnv' | 'trustProject'>,
): SubagentProvider {
  const [product, mode] = choice.split(/:(.*)/s)
  const offeredTwice = all.some((other) => other !== choice && other.split(':')[0] === product)
  const name = offeredTwice ? choice : undefined
  switch (product) {
    case 'codex':
      return codexProvider({ ...shared, name, sandbox: mode as CodexOptions['sandbox'] })
    case 'claude-code':
      return claudeCodeProvider({
        ...shared,
        name,
        trustProject,
        permissionMode: mode as ClaudeCodeOptions['permissionMode'],
      })
    default:
      throw new Error(`unknown subagent ${product}; choose codex or claude-code`)
  }
}
