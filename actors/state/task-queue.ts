/** Runs tasks first in, first out. They run at once, unless they were added by a task: then they run after the rest. */
export class TaskQueue {
  readonly #tasks: (() => unknown)[] = []

  add(...tasks: (() => unknown)[]): void {
    const isRunning = this.#tasks.length > 0
    this.#tasks.push(...tasks)
    if (isRunning) return
    try {
      for (const task of this.#tasks) task()
    } finally {
      this.#tasks.length = 0
    }
  }
}
