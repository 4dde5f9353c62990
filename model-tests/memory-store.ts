import type { JobStore, StoredJob } from 'xstate-jobs'

export interface Disk {
  jobs: Record<string, StoredJob>
  numbers: Record<string, number>
  texts: Record<string, Uint8Array>
}

/** A `JobStore` over plain data, which a later store can be opened on. `reattach` finds work that outlived its host. */
export function openMemoryStore({
  disk = { jobs: {}, numbers: {}, texts: {} },
  reattach = (id) => {
    throw new Error(`nothing can find the work of ${id}`)
  },
}: { disk?: Disk | undefined; reattach?: JobStore['reattach'] } = {}) {
  const unwatch = new Map<string, () => void>()
  const store: JobStore & { disk: Disk; isClosed: boolean } = {
    disk,
    isClosed: false,
    lastNumber: (kind) => disk.numbers[kind] ?? 0,
    jobsOf: (ownerId) => Object.values(disk.jobs).filter((job) => job.ownerSession === ownerId),
    add(job, number) {
      disk.jobs[job.id] = job
      disk.numbers[job.id.slice(0, job.id.lastIndexOf('-'))] = number
    },
    update: (job) => void (disk.jobs[job.id] &&= job),
    remove(id) {
      unwatch.get(id)?.()
      delete disk.jobs[id]
      delete disk.texts[id]
    },
    folderOf: (id) => id,
    keepOutput(id, log) {
      const copy = () => (disk.texts[id] = log.bytes(0, log.size).slice())
      unwatch.set(id, log.watch(copy))
      copy()
    },
    outputOf(id) {
      const bytes = disk.texts[id] ?? new Uint8Array()
      return {
        kept: () => (bytes.length > 0 ? [{ from: 0, to: bytes.length }] : []),
        bytes: (from, to) => bytes.subarray(from, to),
      }
    },
    reattach,
    close: () => void (store.isClosed = true),
  }
  return store
}
