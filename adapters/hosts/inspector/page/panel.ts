// The side that shows what is chosen: a job, an owner or a host.
import { address, amend } from './address.js'
import { showCharts } from './chart/charts.js'
import { find, showText } from './dom.js'
import { timeOf } from './format.js'
import { hosts, jobsByName, type Job } from './hosts.js'
import { showOutput } from './log/output.js'
import { detailOf, durationOf, markOf, wordsFor } from './marks.js'
import { aboutHost } from './rows.js'
import { showStop } from './stop.js'
import { folderName, type Node } from './tree.js'

const panel = find('#job')
let chosen: { name: string; job: Job | undefined } = { name: '', job: undefined }

/** A chosen job stays chosen when it gets a new name, as at a promotion, and when its host drops it. */
export function keepChoice(): void {
  const earlier = chosen.name === address.chosen ? chosen.job : undefined
  const job = jobsByName.get(address.chosen) ?? earlier
  if (job && job.name !== address.chosen) amend({ chosen: job.name })
  chosen = { name: address.chosen, job }
}

export function showPanel(node: Node | undefined, isInView: boolean): void {
  const { job } = chosen
  const host = job?.host ?? node?.host
  const isLoaded = hosts.size > 0 && [...hosts.values()].every(({ heard }) => heard)
  panel.hidden = address.chosen === '' || (!host && !isLoaded)
  panel.dataset.kind = job ? 'job' : (node?.kind ?? 'none')
  find('#out-of-view').hidden = !job || !node || isInView
  find('#dropped').hidden = node !== undefined
  find('#job-status').dataset.status = job ? markOf(job) : ''
  for (const [field, text = ''] of Object.entries(job ? factsOfJob(job) : factsOfGroup(node))) {
    showText(find(`#job-${field}`), text)
  }
  showStop(job, isInView)
  showCharts(host && { host, job: job ?? node?.job, kind: job ? 'job' : node!.kind })
  showOutput(job)
}

function factsOfJob(job: Job) {
  const { id, label, startedAt, startedBy, endUnknown, foreground, detached, ref } = job.view
  const facts = [
    `Started ${timeOf(startedAt)}${startedBy ? ` by ${startedBy}` : ''}`,
    endUnknown && 'when it ended is not known',
    foreground && 'in the foreground',
    detached && 'goes on without this host',
    ref,
  ]
  const [status, duration, detail] = [wordsFor(job), durationOf(job), detailOf(job)]
  return { id, status, duration, label, detail, facts: facts.filter(Boolean).join(' · ') }
}

function factsOfGroup(node: Node | undefined) {
  const nothing = { id: 'Not found', status: '', duration: '', label: '', detail: '', facts: '' }
  if (!node) return nothing
  const { project } = node.host.state
  const id = node.job ? node.heading : folderName(project)
  return { ...nothing, id, facts: `${project} · ${aboutHost(node.host)}` }
}
