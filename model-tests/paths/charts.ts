import { agentPaths } from './agent.js'
import { callPaths } from './call.js'
import { goalPaths } from './goal.js'
import { jobPaths } from './job.js'
import { noticesPaths } from './notices.js'
import { ownerPaths } from './owner.js'
import { registryPaths } from './registry.js'

/** For each `machine`, `find()` gives its paths, and `follow(subject, path)` throws if one breaks the contract. */
export const charts = [jobPaths, ownerPaths, registryPaths, noticesPaths, agentPaths, callPaths, goalPaths]
