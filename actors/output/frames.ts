// A frame is what a program prints between two moves of the cursor, such as one state of a progress bar.
// This file follows the cursor through raw bytes, to learn which frames a terminal would overwrite. It decodes
// nothing, and keeps no screen, so that megabytes of progress bars take milliseconds.

/** The frames that were overwritten on one line, or in one area that is redrawn. */
export interface Run {
  /**
   * How often a frame was followed by a shorter one that did not erase it. Rows of data do that, and progress bars do
   * not.
   */
  ragged: number
  /** It began with a carriage return, so it is no file whose lines end in one. */
  isDrawn: boolean
}

export interface Frame {
  from: number
  /** Overwritten frames in a row that have the same wording share an entry. */
  count: number
  /** A hash of the letters alone, which stay the same while numbers, bars and spinners change. */
  wording: number
  /** Set once it is overwritten. */
  run: Run | undefined
  /** Its row was erased, whether or not anything was then printed there. */
  isErased: boolean
  index: number
  column: number
  width: number
  /** The frame before it in its row. */
  left: Frame | undefined
}

const [bell, backspace, tab, lineFeed, carriageReturn, shiftIn, escape] = [7, 8, 9, 10, 13, 15, 27] as const
const [space, percent, bracket] = [0x20, 0x25, 0x5b] as const

/** These bound the memory and the time of one pass. What comes after is left as it is. */
const mostEntries = 250_000
const mostSteps = 2_000_000
/** A program that counts wrapped lines moves up too far each time, and must not creep over all that came before. */
const tallestArea = 128

// Of a character outside ASCII only the first byte counts, and 0xe2 begins the bars, arrows and spinners.
const letters = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(/[a-z\xc3-\xe1\xe3-\xef]/i.test(String.fromCharCode(byte)) && byte !== 0xe2),
)

/** The frames in order. No entry has frames on both sides of `boundary`. */
export function framesIn(bytes: Uint8Array, boundary: number): Frame[] {
  const cursor = new Cursor(bytes, boundary)
  for (let at = 0, steps = 0; at < bytes.length; steps++) {
    if (steps === mostSteps || cursor.frames.length === mostEntries) break
    at = cursor.step(at)
  }
  return cursor.frames
}

/**
 * The bytes with each frame that was overwritten or erased turned into carriage returns, so that offsets stay as they
 * were. If there is no such frame, it gives the same array.
 */
export function withoutErasedFrames(bytes: Uint8Array): Uint8Array {
  const frames = framesIn(bytes, 0)
  let left = bytes
  for (const [index, { from, run, isErased }] of frames.entries()) {
    if (!run && !isErased) continue
    if (left === bytes) left = Uint8Array.from(bytes)
    const to = frames[index + 1]?.from ?? bytes.length
    for (let at = from; at < to; at++) if (left[at] !== lineFeed) left[at] = carriageReturn
  }
  return left
}

class Cursor {
  readonly frames: Frame[] = []
  /** The rightmost frame of each row that the cursor has left. */
  readonly #rows = new Map<number, Frame | undefined>()
  #rightmost: Frame | undefined
  #row = 0
  #column = 0
  #saved = { row: 0, column: 0 }
  #run: Run = { ragged: 0, isDrawn: false }
  /** Down to this row, a line feed is part of a redrawn area and does not end the run. */
  #areaEnd = -Infinity

  // The frame that is being printed.
  #from = 0
  #fromColumn = 0
  #wording = 0
  #isBlank = true
  #isPlain = true

  constructor(
    readonly bytes: Uint8Array,
    readonly boundary: number,
  ) {}

  /** Takes some text and the control after it. Returns where the next step begins. */
  step(from: number): number {
    const at = this.#print(from)
    const byte = this.bytes[at]
    const next = byte === escape ? this.#escape(at) : at + 1
    if (byte === backspace) this.#moveTo(next, this.#row, this.#column - 1)
    else if (byte === carriageReturn) {
      if (this.#isBlank && !this.#rightmost) this.#run.isDrawn = true
      this.#moveTo(next, this.#row, 0)
    } else if (byte === lineFeed) {
      this.#moveTo(next, this.#row + 1, 0)
      if (this.#row > this.#areaEnd) this.#run = { ragged: 0, isDrawn: false }
    } else if (byte !== undefined && byte !== tab && byte !== escape) this.#isBlank = false
    if (next >= this.bytes.length) this.#endFrame()
    return next
  }

  #print(from: number): number {
    const { bytes } = this
    let wording = this.#wording
    let nonBlankBits = 0
    let width = 0
    let at = from
    for (; at < bytes.length; at++) {
      const byte = bytes[at]!
      if (byte < space) break
      if (letters[byte]) wording = (wording * 31 + byte) & 0xffffff
      else if (byte === percent) this.#isPlain = false
      if ((byte & 0xc0) !== 0x80) width++
      nonBlankBits |= byte ^ space
    }
    this.#wording = wording
    this.#column += width
    if (nonBlankBits) this.#isBlank = false
    return at
  }

  #escape(from: number): number {
    const { bytes } = this
    this.#isPlain = false
    let at = from + 2
    if (bytes[from + 1] === bracket) {
      let count = 0
      for (; bytes[at]! >= 0x30 && bytes[at]! <= 0x39; at++) count = (count * 10 + bytes[at]! - 0x30) % 10_000
      while (bytes[at]! >= space && bytes[at]! < 0x40) at++
      if (!(bytes[at]! >= 0x40 && bytes[at]! < 0x7f)) return this.#brokenSequence(from, at)
      const next = at + (bytes[at + 1] === shiftIn ? 2 : 1)
      this.#command(String.fromCharCode(bytes[at]!), count, next)
      return next
    }
    const kind = String.fromCharCode(bytes[from + 1] ?? 0)
    if (']PX^_'.includes(kind)) {
      while (bytes[at]! >= space) at++
      return bytes[at] === bell ? at + 1 : bytes[at] === escape ? at : this.#brokenSequence(from, at)
    }
    if ('#%()*+'.includes(kind) && bytes[at]! > space) return at + 1
    if (!'78=>DEM\\c'.includes(kind)) return this.#brokenSequence(from, from + 1)
    this.#command({ 7: 's', 8: 'u', D: 'B', E: 'E', M: 'A', c: 'H' }[kind] ?? '', 0, at)
    return at
  }

  /** A sequence that is broken off at `at` is text, unless its rest has yet to come. */
  #brokenSequence(from: number, at: number): number {
    if (at >= this.bytes.length) return at
    this.#isBlank = false
    return from + 1
  }

  #command(command: string, count: number, next: number): void {
    if (command === 'm') return
    const row = this.#row
    const column = this.#column
    const steps = count || 1
    if (command === 'K' || (command === 'J' && count === 0))
      this.#erase(count > 0 ? 0 : column, command === 'J')
    if (command === 'A') this.#moveTo(next, row - steps, column)
    else if (command === 'B') this.#moveTo(next, row + steps, column)
    else if (command === 'C') this.#column += steps
    else if (command === 'D') this.#moveTo(next, row, column - steps)
    else if (command === 'E') this.#moveTo(next, row + steps, 0)
    else if (command === 'F') this.#moveTo(next, row - steps, 0)
    else if (command === 'G') this.#moveTo(next, row, steps - 1)
    else if (command === 'K' && count > 0) this.#moveTo(next, row, 0)
    else if (command === 's') this.#saved = { row, column }
    else if (command === 'u') this.#moveTo(next, this.#saved.row, this.#saved.column)
    // Clearing the screen, or going to a place on it, overwrites nothing: a log keeps what came before.
    else if (command === 'J' ? count > 0 : 'Hdf'.includes(command || ' '))
      this.#moveTo(next, row + tallestArea, 0)
  }

  #erase(fromColumn: number, alsoBelow: boolean): void {
    const mark = (frame: Frame | undefined, column: number): void => {
      for (; frame && frame.column >= column; frame = frame.left) frame.isErased = true
    }
    if (fromColumn === 0) this.#endFrame()
    mark(this.#rightmost, fromColumn)
    for (let row = this.#row + 1; alsoBelow && this.#rows.has(row); row++) mark(this.#rows.get(row), 0)
  }

  #moveTo(next: number, row: number, column: number): void {
    this.#endFrame()
    if (row !== this.#row) {
      if (row < this.#row) this.#areaEnd = this.#row + tallestArea
      this.#rows.set(this.#row, this.#rightmost)
      this.#rightmost = this.#rows.get(row)
      this.#row = row
    }
    this.#from = next
    this.#column = this.#fromColumn = Math.max(0, column)
  }

  #endFrame(): void {
    if (this.#isBlank) return
    const { frames } = this
    const column = this.#fromColumn
    const width = this.#column - column
    let left = this.#rightmost
    if (left && width < left.width && column === 0 && this.#isPlain) this.#run.ragged++
    for (; left && left.column >= column; left = left.left) {
      if (frames.length - left.index <= tallestArea) left.run = this.#run
    }
    this.#joinLastTwo()
    const index = frames.length
    this.#rightmost = {
      from: this.#from,
      count: 1,
      wording: this.#wording,
      run: undefined,
      isErased: false,
      index,
      column,
      width,
      left,
    }
    frames.push(this.#rightmost)
    this.#wording = 0
    this.#isBlank = this.#isPlain = true
  }

  #joinLastTwo(): void {
    const { frames } = this
    if (frames.length < 2) return
    const first = frames[frames.length - 2]!
    const second = frames[frames.length - 1]!
    if (!second.run || first.run !== second.run || first.wording !== second.wording) return
    if (first.from < this.boundary && second.from >= this.boundary) return
    first.count += second.count
    frames.pop()
  }
}
