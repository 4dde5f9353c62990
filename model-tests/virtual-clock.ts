/** Unlike XState's `SimulatedClock`, it shows its timers and stops at the time of each one that it fires. */
export class VirtualClock {
  timers = new Set()
  #nowMs = 0

  now = () => this.#nowMs

  setTimeout(callback, delayMs) {
    const timer = { callback, delayMs, dueMs: this.#nowMs + delayMs }
    this.timers.add(timer)
    return timer
  }

  clearTimeout(timer) {
    this.timers.delete(timer)
  }

  advance(ms) {
    const endMs = this.#nowMs + ms
    for (;;) {
      const [next] = [...this.timers].sort((a, b) => a.dueMs - b.dueMs)
      if (!next || next.dueMs > endMs) break
      this.timers.delete(next)
      this.#nowMs = next.dueMs
      next.callback()
    }
    this.#nowMs = endMs
  }
}
