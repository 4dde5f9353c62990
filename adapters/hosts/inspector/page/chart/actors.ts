// What the page has heard of the actors around a job, and their charts. It outlasts the host.
import type { ChartJson } from '../../../control/chart-json.js'
import type { ActorsUpdate, ActorView } from '../../../control/wire.js'
import { ask } from '../ask.js'
import type { Host, Job } from '../hosts.js'
import type { Node } from '../tree.js'

export interface Subject {
  kind: Node['kind']
  host: Host
  job: Job | undefined
}

const updates = new WeakMap<Host | Job, ActorsUpdate>()
const charts = new Map<string, Promise<ChartJson>>()
const mostCharts = 200

export const jobChart = ask<ChartJson>('job.json')

export function actorsOf({ host, job }: Subject): ActorsUpdate {
  return updates.get(job ?? host) ?? { actors: [], more: 0 }
}

export async function hearActors(subject: Subject, signal?: AbortSignal): Promise<void> {
  updates.set(subject.job ?? subject.host, await ask<ActorsUpdate>(pathOf(subject, 'actors'), { signal }))
  await Promise.all(lineageOf(subject).map((actor) => chartOf(subject, actor)))
}

/** From the top down: the machines above the job, its registry and its owner. Of a host, the topmost actors. */
export function lineageOf(subject: Subject): ActorView[] {
  const { actors, owner, starter } = actorsOf(subject)
  if (!subject.job) return actors.filter(({ parent }) => parent === undefined).slice(0, 5)
  const upFrom = (key: number | undefined): ActorView[] => {
    const actor = actors.find((each) => each.key === key)
    return actor ? [...upFrom(actor.parent), actor] : []
  }
  const all = [...new Set([...upFrom(starter), ...upFrom(owner)])]
  return all.filter(({ role, key }) => role !== 'owner' || key === owner)
}

export function chartOf(subject: Subject, { key }: ActorView): Promise<ChartJson> {
  const name = `${subject.job?.path ?? subject.host.state.path}${key}`
  const chart = charts.get(name) ?? ask<ChartJson>(`${pathOf(subject, 'chart')}&actor=${key}`)
  if (!charts.has(name)) chart.catch(() => charts.delete(name))
  charts.delete(name)
  if (charts.set(name, chart).size > mostCharts) charts.delete(charts.keys().next().value!)
  return chart
}

function pathOf({ host, job }: Subject, route: string): string {
  return `${job?.path ?? host.state.path}${route}?job=${job?.view.key ?? ''}`
}
