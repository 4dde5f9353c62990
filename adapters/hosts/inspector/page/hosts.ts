// What the page knows of the hosts and their jobs. It keeps what it has heard when a host goes.
import type { JobsUpdate, JobView } from '../../control/wire.js'
import type { HostState, HostsUpdate } from '../wire.js'
import { ask, poll } from './ask.js'

export interface Host {
  /** What the page's address calls it. */
  readonly name: string
  state: HostState
  presence: 'live' | 'silent' | 'gone'
  lastSeenAt: number
  readonly jobs: Map<number, Job>
  /** The board and the version that `jobs` are of. */
  heard?: { path: string; version: number }
  isAsking?: boolean
  hasEnded?: boolean
  /** Set while the host would wait for this page before it ends. */
  attendance?: AbortController | undefined
}

/** A stored job stays the same object as it passes from one host to the next. */
export interface Job {
  /** What the page's address calls it. */
  name: string
  host: Host
  /** The path of the board on which its key holds. */
  path: string
  view: JobView
  isDropped?: boolean
}

interface Listener {
  changed(this: void): void
  /** The last chance to ask the host anything. */
  ending(this: void, host: Host): Promise<unknown>
}

const mostGoneHosts = 10
/** The server answers every second. One that is this late is shown as not answering, and the question stays open. */
const overdueMs = 4000

export const hosts = new Map<string, Host>()
export const jobsByName = new Map<string, Job>()
export const server = {
  presence: 'connecting' as Host['presence'] | 'connecting',
  isOwn: true,
  problems: [] as string[],
  viewerUrl: undefined as string | undefined,
}
let aheadMs = 0

/** By the hosts' clock. */
export const now = (): number => Date.now() + aheadMs

export const pathTo = ({ path, view }: Job, route: string): string => `${path}${route}?job=${view.key}`

export function followHosts(listener: Listener): void {
  let query = ''
  const lose = (presence: 'silent' | 'gone'): void => {
    query = ''
    server.presence = presence
    for (const host of hosts.values()) if (host.presence !== 'gone') host.presence = presence
    listener.changed()
  }
  const round = async () => {
    const overdue = server.presence === 'gone' ? undefined : setTimeout(lose, overdueMs, 'silent')
    const update = await ask<HostsUpdate>(`hosts${query}`).finally(() => clearTimeout(overdue))
    const { tag, hosts: states, ...facts } = update
    const isNews = query !== `?since=${tag}`
    query = `?since=${tag}`
    Object.assign(server, facts, { presence: 'live' })
    for (const state of states) void catchUp(meet(state), listener).catch(() => {})
    partWithAllBut(states)
    if (isNews) listener.changed()
    return 0
  }
  poll(round, () => lose('gone'))
}

function meet(state: HostState): Host {
  // One process can have several boards, and a state folder has a new one at each visit.
  const name = state.pid === undefined ? state.name : state.path || state.name
  const host: Host = hosts.get(name) ?? { name, state, presence: 'live', lastSeenAt: now(), jobs: new Map() }
  if (host.state.path !== state.path) host.hasEnded = false
  host.state = state
  host.presence = state.silent ? 'silent' : 'live'
  if (!state.silent) host.lastSeenAt = now()
  hosts.set(name, host)
  if (state.pid !== undefined && !host.hasEnded && !host.attendance) void attend(host)
  return host
}

async function attend(host: Host): Promise<void> {
  host.attendance = new AbortController()
  await ask(`${host.state.path}attend`, { signal: host.attendance.signal }).catch(() => {})
  host.attendance = undefined
}

function partWithAllBut(states: HostState[]): void {
  const gone = [...hosts.values()].filter((host) => !states.includes(host.state))
  gone.sort((one, other) => other.lastSeenAt - one.lastSeenAt)
  for (const [index, host] of gone.entries()) {
    host.presence = 'gone'
    if (host.jobs.size > 0 && index < mostGoneHosts) continue
    for (const job of host.jobs.values()) drop(job)
    hosts.delete(host.name)
  }
}

async function catchUp(host: Host, { changed, ending }: Listener): Promise<void> {
  if (host.isAsking) return
  host.isAsking = true
  try {
    while (host.presence === 'live') {
      const { path, version } = host.state
      const since = host.heard?.path === path ? host.heard.version : undefined
      if (since !== undefined && since >= version) break
      take(host, path, await ask<JobsUpdate>(`${path}jobs?since=${since ?? 0}`))
      changed()
    }
    if (!host.state.ending || host.hasEnded) return
    host.hasEnded = true
    await ending(host).finally(() => host.attendance?.abort())
  } finally {
    host.isAsking = false
  }
}

function take(host: Host, path: string, update: JobsUpdate): void {
  const earlier = host.heard?.path === path ? [] : [...host.jobs.values()]
  if (earlier.length > 0) host.jobs.clear()
  host.heard = { path, version: update.version }
  aheadMs = update.now - Date.now()
  for (const view of update.jobs) put(host, path, view)
  const keys = update.keys && new Set(update.keys)
  for (const job of keys ? host.jobs.values() : []) if (!keys!.has(job.view.key)) drop(job)
  for (const job of earlier) if (job.host === host && job.path !== path) drop(job)
}

function put(host: Host, path: string, view: JobView): void {
  const { pid } = host.state
  const name = view.ref.startsWith(`${pid}/`) ? `${path}${view.key}` : view.ref
  const job = host.jobs.get(view.key) ?? jobsByName.get(name) ?? { name, host, path, view }
  if (job.host !== host) {
    // A state folder yields to a host that has the job, and a host that has let go of it to anyone.
    const isHeld = job.host.presence !== 'gone' && !job.host.hasEnded && !job.view.detached
    if (view.detached || (pid === undefined && isHeld)) return
    job.host.jobs.delete(job.view.key)
  }
  jobsByName.delete(job.name)
  jobsByName.set(name, Object.assign(job, { name, host, path, view }))
  host.jobs.set(view.key, job)
}

function drop(job: Job): void {
  job.isDropped = true
  if (job.host.jobs.get(job.view.key) === job) job.host.jobs.delete(job.view.key)
  jobsByName.delete(job.name)
}
