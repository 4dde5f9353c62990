import { findHosts, leftOut, type Host } from '../../control/hosts.js'
import { ask } from '../../control/route.js'
import type { Activity } from '../../control/wire.js'
import { jobsOf, patienceMs } from './list.js'
import { print, say } from './print.js'
import { table, type Found } from './table.js'

export async function ps({ all, json }: { all?: boolean; json?: boolean }): Promise<void> {
  const hosts = await findHosts()
  try {
    const [jobs, activities] = await Promise.all([jobsOf(hosts), Promise.all(hosts.hosts.map(activityOf))])
    const rows = jobs
      .filter(({ job }) => job.finishedAt === undefined || (all && !job.foreground))
      .map((found) => ({
        ...found,
        ...activities[hosts.hosts.indexOf(found.host)]!.find(({ key }) => key === found.job.key),
      }))
    hosts.problems.map(leftOut).forEach(say)
    await print(json ? rows.map(jsonLine).join('') : table(rows, process.stdout))
  } finally {
    await hosts.close()
  }
}

function activityOf({ route }: Host): Promise<Activity[]> {
  return ask<Activity[]>(route, 'GET activity', { signal: AbortSignal.timeout(patienceMs) }).catch(() => [])
}

function jsonLine({ host: { project, pid: hostPid }, job, ...activity }: Found): string {
  const { pid, ports, cpuPercent, memoryBytes, lastLine } = activity
  const { ref, id, name, label, status, detail, exitCode, startedAt, finishedAt } = job
  const facts = { ref, id, name, label, status, detail, exitCode, startedAt, finishedAt }
  return `${JSON.stringify({ ...facts, project, pid, hostPid, ports, cpuPercent, memoryBytes, lastLine })}\n`
}
