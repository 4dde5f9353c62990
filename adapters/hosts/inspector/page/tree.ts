// The hosts, their owners, their jobs and those jobs' own jobs, as a list of rows.
import { hosts, server, type Host, type Job } from './hosts.js'
import { hasEnded } from './marks.js'

export interface Node {
  /** What the page's address calls it. */
  name: string
  kind: 'host' | 'owner' | 'job'
  host: Host
  /** Of an owner, its latest. */
  job?: Job
  parent?: Node
  /** That of the owner's row which it is, or lies under. */
  heading: string
  /** It is a job that passes the filters. Any other row is there only because it leads to one. */
  isMatch: boolean
  depth: number
  children: Node[]
}

export type Filter = (job: Job, heading: string) => boolean

/** An owner that is made for embedded jobs is called after a place, a run or a key, with a mark that says which. */
const madeByActor = /^(?:\d+\.)?(.*) \((?:key|run \w+|x:\d+ \w*)\)$/s

/** An owner's id, or for an embedded job its machine and state. */
export function headingOf({ view: { owner, startedBy } }: Job): string {
  const made = madeByActor.exec(owner.id ?? '')
  // All the states of a run share one owner, so only the job can say which of them started it.
  const place = made && (startedBy ?? made[1])
  return place?.replace(/^\(machine\)/, 'machine').replace(/[.:] ?/, ' › ') ?? owner.id ?? 'Unowned'
}

export const isEmbedded = ({ view }: Job): boolean => madeByActor.test(view.owner.id ?? '')

/** The last part of its folder, and nothing where the page has only one host. */
export function projectOf({ state: { project } }: Host): string {
  return server.isOwn ? '' : folderName(project)
}

export const folderName = (path: string): string => path.split('/').findLast(Boolean) ?? path

/** A foreground command is there while it runs, and for as long as it is chosen. */
export function growTree(chosen: string, passes: Filter | undefined): Node[] {
  const roots = [...hosts.values()].map((host) => hostNode(host, chosen, passes))
  const rank = ({ host }: Node) => (host.presence === 'gone' ? 2 : host.state.pid === undefined ? 1 : 0)
  return roots
    .filter(({ host, children }) => children.length > 0 || host.state.pid !== undefined)
    .sort((one, other) => rank(one) - rank(other))
}

function hostNode(host: Host, chosen: string, passes: Filter = () => true): Node {
  const root: Node = {
    name: `host ${host.name}`,
    kind: 'host',
    host,
    heading: '',
    isMatch: false,
    depth: 0,
    children: [],
  }
  const add = (parent: Node, kind: Node['kind'], name: string, job: Job): Node => {
    const heading = kind === 'owner' ? headingOf(job) : parent.heading
    const isMatch = kind === 'job' && passes(job, heading)
    const node = { name, kind, host, job, parent, heading, isMatch, depth: parent.depth + 1, children: [] }
    parent.children.push(node)
    return node
  }
  const owners = new Map<string, Node>()
  const ownerOf = (job: Job): Node => {
    // Each entry of a state makes a new owner, and each visit to a state folder new keys.
    const byHeading = isEmbedded(job) || host.state.pid === undefined
    const name = `owner ${host.name} ${byHeading ? headingOf(job) : job.view.owner.key}`
    const owner = owners.get(name) ?? add(root, 'owner', name, job)
    owners.set(name, Object.assign(owner, { job }))
    return owner
  }
  const nodes = new Map<number | undefined, Node>()
  for (const job of [...host.jobs.values()].sort((one, other) => one.view.key - other.view.key)) {
    const { key, parent, foreground } = job.view
    if (foreground && hasEnded(job) && job.name !== chosen) continue
    nodes.set(key, add(nodes.get(parent) ?? ownerOf(job), 'job', job.name, job))
  }
  for (const { children } of [...owners.values(), ...nodes.values()]) {
    if (children.length < 2) continue
    children.reverse().sort((one, other) => other.job!.view.startedAt - one.job!.view.startedAt)
  }
  return root
}

export function descendants(nodes: Node[], found: Node[] = []): Node[] {
  for (const node of nodes) {
    found.push(node)
    descendants(node.children, found)
  }
  return found
}

/** The jobs that match, each with what lies above it, less what is folded away. With no filter, a host needs no job. */
export function rowsOf(nodes: Node[], folded: Set<string>, isFiltered: boolean, rows: Node[] = []): Node[] {
  for (const node of nodes) {
    const withIt = rows.push(node)
    const leadsToMatch = rowsOf(node.children, folded, isFiltered, rows).length > withIt
    if (leadsToMatch && folded.has(node.name)) rows.length = withIt
    if (isFiltered && !leadsToMatch && !node.isMatch) rows.pop()
  }
  return rows
}
