import { store } from './store-faults.js'

/** By area and then by file: a fault's name, the text that it replaces, and the text that it puts there. */
const table = {
  access: {
    'actors/registry/runtime.ts': [
      ['the access check is removed', '!mayTouch(this.owners.recordOf(caller), job.owner)', 'false'],
    ],
    'machines/access.ts': [
      ['a disposed caller keeps its reach', " || caller.phase === 'disposed'", ''],
      ['a replaced handle reaches its successor', '!caller.replaced && ', ''],
      ['any current owner reaches any job', ' && caller.id === owner.id', ''],
      ['no caller reaches every job', "'disposed') return false", "'disposed') return !caller"],
    ],
    'actors/registry/owners.ts': [
      ['list skips the access check', 'if (mayTouch(caller, owner)) ', ''],
      [
        'a copied handle counts as the owner',
        'this.#byHandle.get(handle)',
        'this.#byId.get(handle.id)?.at(-1)',
      ],
      ['removing an owner forgets its namesakes', 'if (others?.length)', 'if (false)'],
    ],
    'actors/registry/face.ts': [
      [
        "an owner's listener hears every owner",
        "serving(only).register('job-done'",
        "rootScope.register('job-done'",
      ],
    ],
  },
  settlement: {
    'actors/registry/lifecycle.ts': [
      ['a late outcome overwrites the first', 'if (!job.live) return', ''],
      [
        'a rejected done completes the job',
        "{ status: 'failed', detail }",
        "{ status: 'completed', detail }",
      ],
      ['a kill leaves the ending unreported', "if (manner === 'kill') job.markReported()", ''],
      ['a second stop restarts the bound on stopping', "job.status === 'running'", 'true'],
      ['cancel may call itself', 'if (live.cancelling) return', ''],
      ['a final output replaces the stream', 'job.output ??=', 'job.output ='],
    ],
    'actors/registry/announce.ts': [
      ['a timer outlives its job', 'live.clearTimer?.()', ''],
      ['the log stays open after the ending', 'job.output?.end()', ''],
    ],
    'machines/validation.ts': [
      ['an outcome may have any status', "problemWith('outcome status', status, terminalStatus) ??", ''],
    ],
    'actors/registry/start.ts': [
      ['a deadline ignores the time already spent', 'timeoutMs - elapsedMs', 'timeoutMs'],
    ],
  },
  ordering: {
    'machines/announcements.ts': [
      [
        'job-done and jobs-changed are swapped',
        "'jobs-changed',\n  'job-done',",
        "'job-done',\n  'jobs-changed',",
      ],
      [
        'the slot is freed after the listeners',
        '? atSettlement :',
        "? [...atSettlement.filter((step) => step !== 'free-slot'), 'free-slot'] :",
      ],
      [
        'waiters are released before the commit',
        '? atSettlement :',
        "? [...new Set(['release-waiters', ...atSettlement])] :",
      ],
      [
        'waiters are released after jobs-changed',
        "'release-waiters',\n  'jobs-changed',",
        "'jobs-changed',\n  'release-waiters',",
      ],
      ['a start or a stop is not announced', "= ['jobs-changed']", '= []'],
    ],
    'machines/access.ts': [['the chain of scopes is built backwards', 'chain.reverse()', 'chain']],
    'actors/registry/scope.ts': [
      [
        'inner scopes hear before outer ones',
        'const scope of this.#chain()',
        'const scope of this.#chain().toReversed()',
      ],
      [
        'later listeners hear before earlier ones',
        'scope.#tables?.[role] ?? []',
        '[...(scope.#tables?.[role] ?? [])].toReversed()',
      ],
    ],
    'actors/registry/announce.ts': [
      [
        'a record is dropped before job-done',
        'tellJobDone(runtime, job)\n        retain(runtime, job)',
        'retain(runtime, job)\n        tellJobDone(runtime, job)',
      ],
    ],
    'actors/registry/owners.ts': [['list is not in start order', 'a.startOrder - b.startOrder', '0']],
  },
  charts: {
    'machines/job-machine.ts': [
      ['killed work ends as failed', "target: 'killed'", "target: 'failed'"],
      [
        'the last interruption wins',
        'context.interruption ?? event.interruption',
        'event.interruption ?? context.interruption',
      ],
      ['a detail repeats its interruption', ' || detail?.includes(interruption)', ''],
      ['a stopping job ignores an interruption', 'stop: { actions: noteInterruption,', 'stop: {'],
    ],
    'machines/registry-machine.ts': [
      ['the registry closes with owners left', 'event.ownersLeft === 0', 'true'],
      ['refusals are not counted', 'context.refused + 1', 'context.refused'],
    ],
  },
  admission: {
    'machines/registry-machine.ts': [
      ['the limit admits one job too many', '>= event.slotLimit', '> event.slotLimit'],
      ['no controller is needed', '!event.served', 'false'],
    ],
    'machines/access.ts': [['a replaced owner may start jobs', ' && !owner.replaced', '']],
    'machines/validation.ts': [['a timeout may be infinite', 'Number.isFinite(value) && ', '']],
    'actors/registry/start.ts': [
      ['a run that throws keeps its slot', 'owner.freeSlot()', ''],
      ['work with malformed hooks is not cancelled', "partial?.cancel?.('malformed hooks')", 'undefined'],
    ],
    'actors/registry/admission.ts': [
      ["a re-entrant start takes another's verdict", 'answersIn(after.context) === before + 1', 'true'],
    ],
  },
  retention: {
    'actors/registry/announce.ts': [
      ['one record too few is kept', '<= finishedLimit', '< finishedLimit'],
      ['an unreported record goes without a warning', '!oldest.reported', 'false'],
      ["a dropped record's output is kept", 'job.output?.release()', ''],
    ],
    'actors/registry/finished-jobs.ts': [
      ['unreported records go first', ': a.reported', ': b.reported'],
      ['the heap sinks to the left only', 'goesBefore(right, left)', 'false'],
    ],
    'actors/registry/job-record.ts': [
      ['a late report does not move a record forward', 'this.owner.finished.promote(this)', ''],
    ],
  },
  waits: {
    'actors/registry/waits.ts': [
      ['a wait that has left still reports', 'removeWaiter()', ''],
      ['a wait leaves its timer', 'clearTimer()', ''],
      ['a wait leaves its abort listener', "signal?.removeEventListener('abort', abort)", ''],
      ['an aborted signal is ignored', 'if (signal?.aborted)', 'if (false)'],
      ['waiting for a finished job does not report it', 'if (reports)', 'if (false)'],
    ],
    'actors/registry/announce.ts': [['watching reports the ending', 'if (waiter.reports) ', '']],
    'actors/timer.ts': [['a long timer fires early', 'arm(leftMs - longestDelayMs)', 'callback()']],
  },
  teardown: {
    'actors/registry/teardown.ts': [
      ['disposal does not await the jobs', 'owner.slotsUsed === 0', 'true'],
      ['disposal does not await other work', 'owner.otherWork?.size', 'false'],
      ["disposal does not abort the owner's signal", 'owner.abort()', ''],
      ['disposal leaves the records', 'dropRecord(runtime, job)', 'void job'],
      ['disposal does not announce the removal', 'if (hadJobs)', 'if (false)'],
      ['disposal reports jobs only as it cancels them', 'job.markReported()', 'void job'],
    ],
    'actors/registry/start.ts': [
      [
        'a job whose run disposes of its owner lives on',
        'if (tooLate) cancelForTeardown',
        'if (false) cancelForTeardown',
      ],
    ],
    'actors/registry/announce.ts': [
      ['job-done is announced while the registry closes', ' || runtime.disposal', ''],
    ],
  },
  notices: {
    'machines/notices-machine.ts': [
      ['the budget allows one wake too many', '< context.maxWakes', '<= context.maxWakes'],
      ['a hold does not stop a wake', ", wakeups: 'allowed' }", ' }'],
      ['a failed wake is not refunded', 'context.wakes - 1', 'context.wakes'],
      ['a failed wake is retried for ever', ' && context.failures < mostFailures', ''],
    ],
    'actors/registry/notices.ts': [
      ['an ending in flight is told again', '!inFlight.has(job)', 'true'],
      ['a hold can be released twice', 'held && --holds', '--holds'],
      ['quiet delivery wakes the owner', " && delivery === 'wakeup'", ''],
      ['earlier endings are told in start order', 'a.finishOrder - b.finishOrder', '0'],
    ],
  },
  embedding: {
    'actors/embedding/from-job.ts': [
      ["leaving a state spares a shared owner's job", "jobs.kill(id, owner, 'state left')", 'undefined'],
      ['a job actor leaves its owner behind', 'void owner.dispose()', 'undefined'],
    ],
    'actors/embedding/from-owner.ts': [
      ['an ending loses its tag', 'entry?.tag', 'undefined'],
      ['an ended job stays in the snapshot', 'other !== entry', 'true'],
    ],
    'actors/embedding/from-registry.ts': [
      ['a restored registry reuses ids', 'snapshot.context.admitted', '0'],
    ],
    'actors/embedding/track-jobs.ts': [
      ['a delivered ending stays unreported', 'jobs.acknowledge(id, owner)', ''],
      ['two machines share an owner id', ' (${actor.sessionId} ${processMark})', ''],
    ],
    'actors/embedding/with-cleanup.ts': [
      ["an ancestor's crash cleans nothing up", 'onAncestorCrash(scope.self, cleanup)', '() => {}'],
    ],
  },
  output: {
    'actors/output/job-output.ts': [['a read repeats its output', 'this.#cursor = log.size', '']],
    'actors/output/output-log.ts': [
      ['a log takes writes after its end', 'if (this.#ended) return', ''],
      ['the spill misses what came before it', 'spilled.append(earlier)', ''],
    ],
    'actors/output/head-and-tail.ts': [
      [
        'the ring claims a byte that it overwrote',
        'this.#reach - this.#ringBytes',
        'this.#reach - this.#ringBytes - 1',
      ],
    ],
    'actors/output/line-scanner.ts': [
      ['the pieces of a long line do not overlap', 'length - overlapBytes', 'length'],
    ],
    'actors/output/frames.ts': [['a backspace moves nothing', 'this.#column - 1', 'this.#column']],
    'actors/output/utf8.ts': [['a split character is decoded in halves', 'stream: !last', 'stream: false']],
    'actors/registry/reads.ts': [
      ['reading a live job reports its ending', 'if (isTerminal(job.status)) ', ''],
    ],
  },
  store,
}

export const faults = Object.entries(table).flatMap(([area, files]) =>
  Object.entries(files).flatMap(([file, rows]) =>
    rows.map(([name, find, put]) => ({ area, file, name, find, put })),
  ),
)
