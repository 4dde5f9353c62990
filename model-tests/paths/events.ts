// One of each event that the job's chart and the owner's chart know.

export const jobEvents = {
  stop: { type: 'stop', interruption: 'by hand' },
  cancelled: { type: 'cancelled', interruption: 'already asked' },
  deadline: { type: 'deadline' },
  overdue: { type: 'overdue' },
  abandon: { type: 'abandon', detail: 'out of reach' },
  'work.completed': { type: 'work.completed' },
  'work.unsuccessful': { type: 'work.unsuccessful' },
  'work.killed': { type: 'work.killed' },
  'work.failed': { type: 'work.failed' },
  shutdown: { type: 'shutdown' },
}

/** These report what has happened outside the chart. Only the registry can send them truthfully. */
export const jobReports = [
  { type: 'promote', id: 'bash-1' },
  { type: 'shutdown', outlivesHost: true },
  { type: 'owner.opened' },
  { type: 'owner.closed' },
]

export const ownerEvents = ['dispose', 'suspend', 'replace', 'promise.overdue']

export const ownerReports = [
  'request.background',
  'request.foreground',
  'job.inherited',
  'job.promoted',
  'job.ended',
  'foreground.ended',
  'promise.added',
  'promise.settled',
  'owner.opened',
  'owner.closed',
]
