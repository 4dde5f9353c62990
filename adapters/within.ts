/** Resolves with the event, or when the time is up. It leaves no timer. */
export function within(limitMs: number, event: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, Math.max(0, limitMs))
    void event.then(() => resolve(clearTimeout(timer)))
  })
}
