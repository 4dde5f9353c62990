const finestMs = 100
const mostMarks = 200

/** When each part of a log was written, to within an eighth of its age, in bounded memory. */
export class WriteTimes {
  /** The bytes from each offset on were written at that time. */
  #marks: { from: number; at: number }[] = []
  #size: number

  /** Nothing is known of the bytes before `size`. */
  constructor(size: number) {
    this.#size = size
  }

  /** The log has just grown to `size`. */
  note(size: number, now: number): void {
    const last = this.#marks.at(-1)
    if (!last || now - last.at >= finestMs) this.#marks.push({ from: this.#size, at: now })
    this.#size = size
    if (this.#marks.length > mostMarks) this.#thin(now)
  }

  of(offset: number): number | undefined {
    return this.#marks.findLast(({ from }) => from <= offset)?.at
  }

  #thin(now: number): void {
    let keptAt = -Infinity
    this.#marks = this.#marks.filter(({ at }) => {
      const stays = at - keptAt > (now - at) / 8
      if (stays) keptAt = at
      return stays
    })
  }
}
