// What the built-in plugins share.
import {
  createJobRegistry,
  type JobRegistry,
  type JobSnapshot,
  type Owner,
} from '../../../../actors/index.js'
import { optionsOf, type Check } from '../../../producers/shell/check.js'
import { jobToolsSchema } from '../../tools/create-job-tools.js'
import type { JobToolsOptions } from '../../tools/index.js'
import { jobLine } from '../../tools/wording.js'
import type { AgentSettings } from '../options.js'

export interface Holder {
  jobs: JobRegistry
  owner: Owner
}

/** A check runs where the agent's commands do, unless it says otherwise. */
export function inWorkspace(
  { cwd, env, passEnv }: AgentSettings,
  check: Check | undefined,
): Check | undefined {
  if (check === undefined) return undefined
  const own = optionsOf(check)
  return { ...own, cwd: own.cwd ?? cwd, env: { ...env, ...own.env }, passEnv: own.passEnv ?? passEnv }
}

/** The agent's options as the job tools take them, without delegation. */
export function toolOptions(options: AgentSettings, { jobs, owner }: Holder): JobToolsOptions {
  return jobToolsSchema.pick({
    ...options,
    subagents: undefined,
    workflow: undefined,
    ralph: undefined,
    jobs,
    owner,
  })
}

/** Tools check their options as they are made, so they are made once on a spare registry. */
export function namesOnSpare(options: AgentSettings, make: (spare: Holder) => object): string[] {
  const jobs = createJobRegistry()
  try {
    return Object.keys(make({ jobs, owner: jobs.createOwner(options.id ?? 'spare') }))
  } finally {
    void jobs.dispose()
  }
}

export const isLive = ({ finishedAt }: JobSnapshot): boolean => finishedAt === undefined

export const ownJobs = ({ jobs, owner }: Holder): JobSnapshot[] =>
  jobs.list(owner).filter(({ ownerSession }) => ownerSession === owner.id)

export function liveJobs({ jobs, owner }: Holder): string {
  const lines = jobs
    .list(owner)
    .filter(isLive)
    .map((job) => jobLine(job))
  return lines.length > 0 ? `Your live jobs are:\n${lines.join('\n')}` : 'You have no live jobs.'
}
