// A look at the jobs that no live host holds, for a registry that must leave the folder as it found it.
import { join, resolve } from 'node:path'
import type { JobHooks, JobOutcome, JobStore, Persistence, StoredJob } from '../../../actors/index.js'
import { copyOutput, currentOutputIn, outputIn } from '../../disk/output-files.js'
import { persistentShell } from '../../producers/shell/persistent.js'
import { Connection } from './database.js'
import { hasGone, hostsWith } from './hosts.js'
import { refillReserve, withReserve } from './reserve.js'
import { currentFormat, databaseIn, formatOf } from './schema.js'
import { jobFolderOf } from './state-folder.js'
import { deferredBy, withDeferred } from './writes.js'

const nothing = (): void => {}

export interface Visitor extends JobStore {
  ownerIds(): string[]
  /** Whether a host, now or later, would have this job. */
  has(id: string): boolean
}

/**
 * A store that claims and writes nothing, so a host can claim the jobs at any time. Its registry lists, reads, awaits
 * and stops them, and can start none.
 */
export function visitStateFolder(folder: string): Visitor {
  const root = resolve(folder)
  const database = withReserve(root, () => openToRead(root))
  const select = <Value>(value: string, from: string, ...values: unknown[]) =>
    database?.select<Value>(value, from, ...values) ?? []

  /** The writes of the hosts that pass the test. They are read before the records, into which they may move. */
  const deferred = (test: (host: string) => boolean) =>
    hostsWith(root, '.deferred')
      .filter(test)
      .flatMap((host) => deferredBy(root, host))
  const unheld = (where: string, ...values: unknown[]): StoredJob[] => {
    const from = `jobs WHERE ${where} ORDER BY number`
    const writes = deferred((host) => hasGone(root, host))
    const rows = select<[string, StoredJob]>('json_array(json(host), json(record))', from, ...values)
    const gone = [...new Set(rows.map(([host]) => host))].filter((host) => hasGone(root, host))
    return withDeferred(
      rows.flatMap(([host, job]) => (gone.includes(host) ? job : [])),
      writes,
    )
  }
  const recordOf = (id: string): StoredJob | undefined => {
    const writes = deferred(() => true)
    return withDeferred(select('record', 'jobs WHERE id = ?', id), writes).find((job) => job.id === id)
  }
  const pathOf = (id: string, part: string): string => {
    const [number] = select<number>('folder', 'jobs WHERE id = ? AND folder NOT NULL', id)
    return join(jobFolderOf(root, number ?? id), part)
  }

  return {
    ownerIds: () => [...new Set(unheld('true').flatMap((job) => job.ownerSession ?? []))],
    jobsOf: (ownerId) => unheld('owner = ?', ownerId).filter((job) => job.ownerSession === ownerId),
    has(id) {
      const job = recordOf(id)
      return job !== undefined && !job.transient
    },
    outputOf: (id) => currentOutputIn(pathOf(id, 'output')),
    folderOf: (id) => pathOf(id, 'run'),
    reattach(id, given) {
      const ticket = given as Persistence['ticket']
      if (ticket.producer !== persistentShell.name) return outOfReach(ticket)
      const output = pathOf(id, 'output')
      const hooks = persistentShell.reattach(ticket, { folder: pathOf(id, 'run'), output: outputIn(output) })
      // A host that has claimed the job stores its ending, and then removes the keeper's files.
      const done = hooks.done.then((outcome): JobOutcome => {
        const job = recordOf(id)
        if (job?.finishedAt === undefined) return outcome
        copyOutput(outputIn(output), hooks.log!)
        const { status, detail, data, finishedAt } = job
        return { status: status as JobOutcome['status'], detail, data, finishedAt }
      })
      // Only a host can make a job of what the command left running. Until then it is part of this one.
      return { ...hooks, done, onSuccession: () => {} }
    },
    lastNumber: () => 0,
    add() {
      throw new Error('a visitor to a state folder starts no job')
    },
    update: nothing,
    remove: nothing,
    keepOutput: nothing,
    close() {
      database?.close()
      refillReserve(root)
    },
  }
}

function openToRead(folder: string): Connection | undefined {
  const format = formatOf(folder)
  if (format === 0) return undefined
  if (format < currentFormat)
    throw new Error('it has an old format, which the next host to open it will upgrade')
  return Connection.toRead(databaseIn(folder))
}

/** Work elsewhere, such as on a remote queue, stands as it was last stored. */
function outOfReach(ticket: Persistence['ticket']): JobHooks {
  return {
    done: new Promise(nothing),
    cancel() {
      throw new Error(`only a host that has the producer ${ticket.producer} can stop it`)
    },
    persistence: { ticket, commit: nothing, detach: nothing },
  }
}
