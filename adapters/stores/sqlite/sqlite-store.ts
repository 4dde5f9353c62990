import { rmSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { JobError, type JobStore, type PersistentProducer } from '../../../actors/index.js'
import { limit, listOf, text, withMethod } from '../../options/fields.js'
import { check, optional, schemaOf } from '../../options/schema.js'
import { isBusy } from '../../disk/lock-file.js'
import { isDiskFull, withRoom } from '../../disk/old-logs.js'
import { privateFolders } from '../../disk/private-folders.js'
import { attempt } from '../../flow/attempt.js'
import { persistentShell } from '../../producers/shell/persistent.js'
import { keepOwnCopy } from '../../producers/shell/spill.js'
import type { Connection } from './database.js'
import { Presence } from './hosts.js'
import { LogBound } from './log-bound.js'
import { Records } from './records.js'
import { diskIsFull, fillReserve, refillReserve, withReserve } from './reserve.js'
import { openDatabase } from './schema.js'
import { hideFromGit, makePrivate, watchFolder } from './state-folder.js'
import { StoredLogs } from './stored-logs.js'
import { Writer } from './writes.js'

const retryMs = 250

export interface SqliteStoreOptions {
  /**
   * The producers whose running jobs this host takes up after a restart, such as a remote. Local commands need none.
   */
  producers?: readonly PersistentProducer[] | undefined
  /** The most output that the folder holds before the logs of finished jobs give way. Default: 1 GiB. */
  maxTotalLogBytes?: number | undefined
}

const producer = withMethod('reattach', 'producers such as connectRemote() gives')
const schema = schemaOf<SqliteStoreOptions>(
  optional({ producers: listOf('a list', producer), maxTotalLogBytes: limit }),
)

/** An open state folder. The registry that gets it as `store` closes it. */
export interface SqliteStore extends JobStore {
  /** The state folder, as an absolute path. */
  readonly folder: string
  /**
   * The ids of all owners that have stored jobs. Creating such an owner brings back its jobs that no live host
   * holds, and disposing of it deletes them.
   */
  ownerIds(): string[]
}

/**
 * Opens a state folder, and creates it if there is none. Give the result to one registry as its `store`. Other
 * hosts may use the folder at the same time. It throws `storage-failed` if the folder cannot be used, and
 * `storage-locked` if another host has stalled while opening or closing it.
 */
export function openSqliteStore(folder: string, options: SqliteStoreOptions = {}): SqliteStore {
  check('state folder', text, folder)
  schema.check(options)
  const { producers = [], maxTotalLogBytes = 1024 ** 3 } = options
  const root = resolve(folder)
  // Also if it is refused.
  privateFolders.add(root)
  let database: Connection | undefined
  let presence: Presence | undefined
  try {
    makePrivate(root)
    database = withReserve(root, () => openDatabase(root))
    // Neither is worth keeping a host from its live jobs, and the next host tries again.
    attempt(() => withReserve(root, () => hideFromGit(root)))
    attempt(() => fillReserve(root))
    presence = new Presence(root)
    return storeOver(database, presence, [persistentShell, ...producers], maxTotalLogBytes)
  } catch (cause) {
    database?.close()
    presence?.leave()
    if (cause instanceof JobError) throw cause
    if (isBusy(cause)) {
      const message = `another host has stalled while it opens or closes the state folder ${root}`
      throw new JobError('storage-locked', message, { cause })
    }
    const why = isDiskFull(cause) ? diskIsFull(root) : (cause as Error).message
    throw new JobError('storage-failed', `cannot use the state folder ${root}: ${why}`, { cause })
  }
}

/** Nobody would be following such work, and its owner would not be told that it is there. */
function checkProducers(records: Records): void {
  const missing = records.missingProducer()
  if (!missing) return
  const flags = missing.startsWith('remote:') ? ', or --redis and that --queue to the command line' : ''
  throw new Error(`it has live jobs of ${missing}; give that producer to openSqliteStore${flags}`)
}

function storeOver(
  database: Connection,
  presence: Presence,
  producers: readonly PersistentProducer[],
  maxTotalLogBytes: number,
): SqliteStore {
  const { folder: root, host } = presence
  let open = true
  let timer: NodeJS.Timeout | undefined
  /** The writes of records that failed, the latest for each job. */
  const owed = new Map<string, () => void>()
  const whyGone = watchFolder(root)
  const writer = new Writer(database, root, host, retryLater)
  const records = new Records(
    writer,
    producers.map(({ name }) => name),
    whyGone,
  )
  checkProducers(records)
  const logs = new StoredLogs(new LogBound(records, maxTotalLogBytes), whyGone, retryLater)
  const pathOf = (id: string, part: 'output' | 'run'): string => join(records.folderOf(id), part)

  /** A record that stayed stale would have the next host repeat a notice, or call a finished job lost. */
  function insist(id: string, write: () => void): void {
    try {
      withRoom(root, write)
      owed.delete(id)
    } catch (error) {
      owed.set(id, write)
      retryLater()
      throw error
    }
  }
  function retryLater(): void {
    if (open) timer ??= setTimeout(retry, retryMs).unref()
  }
  function retry(): void {
    timer = undefined
    try {
      if (writer.catchUp()) logs.bound.keep()
      for (const [id, write] of owed) insist(id, write)
    } catch {
      // No record is lost meanwhile, or else the registry has warned of it.
      retryLater()
    }
    logs.retry()
  }
  /** A new job needs a whole reserve, which the jobs that are there already may need for their endings. */
  function whyNoRoom(): string | undefined {
    try {
      if (!whyGone()) withRoom(root, () => fillReserve(root))
    } catch (error) {
      if (isDiskFull(error)) return diskIsFull(root)
    }
    return undefined
  }

  return {
    folder: root,
    lastNumber: (kind) => records.lastNumber(kind),
    jobsOf: (ownerId) => [...records.held(ownerId), ...withRoom(root, () => records.claim(ownerId))],
    has: (id) => records.has(id),
    ownerIds: () => records.ownerIds(),
    unheldOwnerIds: () => records.unheldOwnerIds(),
    whyNotDurable: () => whyGone() ?? whyNoRoom(),
    add(job, number) {
      const noRoom = whyNoRoom()
      if (noRoom) throw new Error(noRoom)
      return withRoom(root, () => records.add(job, number))
    },
    update(job) {
      if (job.finishedAt === undefined) return insist(job.id, () => records.update(job))
      // Output first, so that no record of an ending is on disk without it.
      logs.finish(job.id)
      insist(job.id, () => {
        records.update(job)
        // The record is stored whatever becomes of this. What stays goes with the record.
        if (!whyGone()) attempt(() => rmSync(pathOf(job.id, 'run'), { recursive: true, force: true }))
      })
      // On a full disk, the keeper's files were the room that it lacked.
      logs.finish(job.id)
      logs.bound.keep()
    },
    remove(id, stillRead) {
      database.checkOpen()
      // Without the copy, its readers get its beginning, its end and the reason.
      if (stillRead) attempt(() => keepOwnCopy(stillRead))
      logs.forget(id)
      insist(id, () => records.remove(id))
    },
    folderOf: (id) => pathOf(id, 'run'),
    keepOutput: (id, log, onFault) => logs.keep(id, pathOf(id, 'output'), log, onFault),
    outputOf: (id) => logs.outputOf(pathOf(id, 'output')),
    reattach(id, ticket) {
      const gone = whyGone()
      if (gone) throw new Error(gone)
      const { producer: name } = ticket as { producer: string }
      const producer = producers.find((known) => known.name === name)!
      return producer.reattach(ticket, {
        folder: pathOf(id, 'run'),
        output: logs.outputOf(pathOf(id, 'output')),
      })
    },
    close() {
      if (!open) return
      open = false
      clearTimeout(timer)
      logs.close()
      try {
        database.close()
        if (!whyGone()) refillReserve(root)
      } finally {
        presence.leave()
      }
    },
  }
}
