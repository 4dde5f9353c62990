/** The faults in what is stored and restored, by file. */
export const store = {
  'actors/registry/journal.ts': [
    ['ids begin again after a restart', 'this.store.lastNumber(job.kind)', '0'],
    ['a ticket is never stored', ', ...job.handover', ''],
    ['a failed write is not tried again', 'else this.#unsaved.set(job.id, job)', ''],
  ],
  'actors/registry/start.ts': [
    [
      'work is committed although its ticket was not stored',
      'if (journal!.save(job))',
      'if (journal!.save(job) || true)',
    ],
    ['a run that throws leaves its record', 'if (stored) journal?.remove(stored.id)', ''],
  ],
  'actors/registry/announce.ts': [
    ['an ending is not stored', 'job.save()', ''],
    ['an ended job keeps its ticket', 'job.handover = undefined', ''],
    ['a shutdown deletes the records', 'if (!job.owner.suspended) ', ''],
  ],
  'actors/registry/job-record.ts': [['a report is not stored', 'this.save()', '']],
  'actors/registry/reads.ts': [['a cursor is not stored', 'job.save()', ';']],
  'actors/registry/lifecycle.ts': [['a request to stop is not stored', 'if (job.handover) job.save()', '']],
  'actors/registry/teardown.ts': [
    ['a shutdown stops persistent work', 'job.live && job.handover', 'false'],
    ['a shutdown drops the notices', 'if (!owner.suspended) for', 'for'],
  ],
  'actors/registry/restore.ts': [
    ['a re-attached job holds no slot', 'owner.slotsUsed++', ''],
    ['a second shutdown stops re-attached work', 'job.prepareHandover(job.live!)', ''],
  ],
}
