// A look at the jobs that no live host holds, for a registry that must leave the folder as it found it.
import { join, resolve } from 'node:path'
import type { JobHooks, JobOutcome, JobStore, Persistence, StoredJob } from '../../../actors/index.js'
import { isLocked } from '../../disk/lock-file.js'
import { copyOutput, currentOutputIn, outputIn } from '../../disk/output-files.js'
import { persistentShell } from '../../producers/shell/persistent.js'
import { Connection } from './database.js'
import { hasGone, hostsWith } from './hosts.js'
import { databaseIn, formatOf, soleHostLockIn } from './schema.js'
import { jobFolderOf } from './state-folder.js'
import { deferredBy, withDeferred } from './writes.js'

const nothing = (): void => {}

/**
 * A store that claims and writes nothing, so a host can take the jobs over at any time. Its registry lists, reads,
 * awaits and stops them, and can start none.
 */
export function visitStateFolder(folder: string): JobStore & { ownerIds(): string[] } {
  const root = resolve(folder)
  const format = formatOf(root)
  const database = format > 0 ? Connection.toRead(databaseIn(root)) : undefined
  // Format 1 has one host at a time, and numbered folders. A host may upgrade it during the visit.
  const isShared = (): boolean => database?.pragma('user_version') !== 1
  const select = <Value>(value: string, from: string, ...values: unknown[]) =>
    database?.select<Value>(value, from, ...values) ?? []

  /** The writes of the hosts that pass the test. They are read before the records, into which they may move. */
  const deferred = (test: (host: string) => boolean) =>
    hostsWith(root, '.deferred')
      .filter(test)
      .flatMap((host) => deferredBy(root, host))
  const unheld = (where: string, ...values: unknown[]): StoredJob[] => {
    const from = `jobs WHERE ${where} ORDER BY number`
    if (!isShared()) return isLocked(soleHostLockIn(root)) ? [] : select('record', from, ...values)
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
    const [number] = select<number | null>(
      `json_quote(${isShared() ? 'folder' : 'number'})`,
      'jobs WHERE id = ?',
      id,
    )
    return join(jobFolderOf(root, number ?? id), part)
  }

  return {
    ownerIds: () => [...new Set(unheld('true').flatMap((job) => job.ownerSession ?? []))],
    jobsOf: (ownerId) => unheld('owner = ?', ownerId).filter((job) => job.ownerSession === ownerId),
    outputOf: (id) => currentOutputIn(pathOf(id, 'output')),
    folderOf: (id) => pathOf(id, 'run'),
    reattach(id, given) {
      const ticket = given as Persistence['ticket']
      if (ticket.producer !== persistentShell.name) return outOfReach(ticket)
      const output = pathOf(id, 'output')
      const hooks = persistentShell.reattach(ticket, { folder: pathOf(id, 'run'), output: outputIn(output) })
      // A host that has taken the job over stores its ending, and then removes the keeper's files.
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
    close: () => database?.close(),
  }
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
