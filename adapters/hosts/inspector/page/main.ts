import type { JobsUpdate, JobView } from '../../control/wire.js'
import { keepChoice, onChoice } from './choice.js'
import { find } from './dom.js'
import { matching, onFilter } from './filter.js'
import { showConnection, showCounts } from './header.js'
import { ask, poll } from './host.js'
import { dropRow, putRow, showRows, tickRows } from './job-list.js'
import { showJob } from './job-panel.js'
import { showRange } from './timeline.js'
import { offerViewer } from './viewer.js'

const jobs = new Map<number, JobView>()
let shown: JobView[] = []
let version = 0
/** The host's time at its last answer, so durations stand still while it is away. */
let now = 0
let connected = false

onFilter(redraw)
onChoice(tick)
poll(update, () => {
  connected = false
  tick()
})

async function update(): Promise<void> {
  const news = (await ask<JobsUpdate>(`jobs?since=${version}`))!
  const changed = !connected || news.version !== version
  if (!connected) void offerViewer()
  connected = true
  ;({ version, now } = news)

  for (const job of news.jobs) {
    jobs.set(job.key, job)
    putRow(job, now)
  }
  if (news.keys) keepOnly(new Set(news.keys))
  if (!changed) return tick()
  showCounts([...jobs.values()])
  redraw()
}

function keepOnly(keys: Set<number>): void {
  for (const job of jobs.values()) {
    if (keys.has(job.key)) continue
    jobs.delete(job.key)
    dropRow(job)
  }
}

function redraw(): void {
  const all = [...jobs.values()]
  shown = matching(all)
  find('#empty').hidden = all.length > 0
  find('#board').hidden = all.length === 0
  find('#no-match').hidden = shown.length > 0
  showRows(shown)
  tick()
}

/** What changes with time alone. */
function tick(): void {
  showConnection(connected)
  showRange(shown, now)
  tickRows(now)
  showJob(keepChoice(jobs), now, connected)
}
