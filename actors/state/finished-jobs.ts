export interface Retained {
  readonly reported: boolean
  readonly finishOrder: number
  /** The record's place in the heap, or -1 while it is not in it. */
  heapIndex: number
}

/**
 * One owner's finished records, in the order in which they are dropped: reported ones first, and the oldest first.
 * It is a binary heap, because a record can be reported at any time and finding the next must not scan.
 */
export class FinishedJobs<Job extends Retained> {
  readonly #heap: Job[] = []

  get size(): number {
    return this.#heap.length
  }

  add(job: Job): void {
    this.#put(job, this.#heap.length)
    this.moveForward(job)
  }

  /** Moves a record forward, after it has been reported. */
  moveForward(job: Job): void {
    while (job.heapIndex > 0) {
      const parent = this.#heap[(job.heapIndex - 1) >> 1]!
      if (!goesBefore(job, parent)) return
      this.#swap(job, parent)
    }
  }

  takeNext(): Job {
    const next = this.#heap[0]!
    const last = this.#heap.at(-1)!
    this.#swap(next, last)
    this.#heap.pop()
    next.heapIndex = -1
    if (last !== next) this.#sink(last)
    return next
  }

  clear(): void {
    for (const job of this.#heap.splice(0)) job.heapIndex = -1
  }

  #sink(job: Job): void {
    for (;;) {
      const left = this.#heap[2 * job.heapIndex + 1]
      const right = this.#heap[2 * job.heapIndex + 2]
      const child = left && right && goesBefore(right, left) ? right : left
      if (!child || goesBefore(job, child)) return
      this.#swap(job, child)
    }
  }

  #swap(a: Job, b: Job): void {
    const { heapIndex } = a
    this.#put(a, b.heapIndex)
    this.#put(b, heapIndex)
  }

  #put(job: Job, index: number): void {
    this.#heap[index] = job
    job.heapIndex = index
  }
}

function goesBefore(a: Retained, b: Retained): boolean {
  return a.reported === b.reported ? a.finishOrder < b.finishOrder : a.reported
}
