// A look at the jobs that no live host holds, for a registry that must leave the folder as it found it.
import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { JobHooks, JobOutcome, JobStore, Persistence, StoredJob } from '../../../actors/index.js'
import { isLocked } from '../../disk/lock-file.js'
import { copyOutput, outputIn } from '../../disk/output-files.js'
import { persistentShell } from '../../producers/shell/persistent.js'
import { attachToRead, closeDatabase } from './schema.js'

const nothing = (): void => {}

/**
 * A store that claims and writes nothing, so a host can take the jobs over at any time. Its registry lists, reads,
 * awaits and stops them, and can start none.
 */
export function visitStateFolder(folder: string): JobStore & { ownerIds(): string[] } {
  const root = resolve(folder)
  const database = existsSync(join(root, 'jobs.db')) ? attachToRead(root) : undefined
  const rows = (where: string, ...values: unknown[]) =>
    (
      (database
        ?.prepare(`SELECT number, record FROM jobs WHERE ${where} ORDER BY number`)
        .raw()
        .all(values.map((value) => JSON.stringify(value ?? null))) ?? []) as [number, string][]
    ).map(([number, record]) => ({ number, job: JSON.parse(record) as StoredJob }))
  const unheld = (found: ReturnType<typeof rows>) =>
    isLocked(join(root, 'lock')) ? [] : found.map(({ job }) => job)
  const pathOf = (id: string, part: string) => join(root, 'jobs', String(rows('id = ?', id)[0]?.number), part)

  return {
    ownerIds: () => [...new Set(unheld(rows('true')).flatMap((job) => job.ownerSession ?? []))],
    jobsOf: (ownerId) => unheld(rows('owner = ?', ownerId)),
    outputOf: (id) => outputIn(pathOf(id, 'output')),
    folderOf: (id) => pathOf(id, 'run'),
    reattach(id, given) {
      const ticket = given as Persistence['ticket']
      if (ticket.producer !== persistentShell.name) return outOfReach(ticket)
      const output = pathOf(id, 'output')
      const hooks = persistentShell.reattach(ticket, { folder: pathOf(id, 'run'), output: outputIn(output) })
      // A host that has taken the job over stores its ending, and then removes the keeper's files.
      const done = hooks.done.then((outcome): JobOutcome => {
        const job = rows('id = ?', id)[0]?.job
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
    close: () => database && closeDatabase(database),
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
