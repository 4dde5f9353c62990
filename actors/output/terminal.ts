/* oxlint-disable no-control-regex -- control characters are this file's subject */

// A sequence's last byte is optional, so one that is cut off shows nothing until the rest arrives. No sequence
// spans a line feed or a carriage return, which makes either a safe place to start reading.
const invisible =
  /\x1b(?:\[[0-?]*[ -/]*[@-~]?|[\]PX^_][^\x07\x1b\r\n]*|[ -/]*[0-~]?)|[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]/g
const movesCursor = /^\x1b\[[\d;]*[A-HJKf]$/
const token = /\x1b\[(\d*)[\d;]*(.)|[\r\n\b]|[^\x1b\r\n\b]+/g
const control = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/

// These bound the blanks that a few bytes can demand: in one move, and in one rendering.
const widestMove = 256
const mostBlanks = 256 * 1024

/** The text that a terminal without line wrapping would show, with its scrollback. */
export function render(raw: string): string {
  if (!control.test(raw)) return raw
  const text = raw
    .replace(invisible, (sequence) => (movesCursor.test(sequence) ? sequence : ''))
    .replaceAll('\r\n', '\n')
  if (!/[\x1b\r\b]/.test(text)) return text

  const screen = new Screen()
  for (const [piece, count, command] of text.matchAll(token)) {
    if (command) screen.control(command, Number(count))
    else screen.print(piece)
  }
  return screen.toString()
}

/** Each line as it showed when it was written, whatever later lines did to it. */
export function renderEachLine(raw: string): string {
  return control.test(raw) ? raw.split('\n').map(render).join('\n') : raw
}

/** One cell per code point, so that overwriting never splits a character. */
class Screen {
  readonly #rows: string[][] = [[]]
  #row = 0
  #column = 0
  #blanks = 0

  get #cells(): string[] {
    return (this.#rows[this.#row] ??= [])
  }

  print(piece: string): void {
    if (piece === '\r') this.#column = 0
    else if (piece === '\b') this.#moveTo(this.#row, this.#column - 1)
    else if (piece === '\n') this.#openRow(this.#row + 1)
    else {
      const cells = this.#cells
      if (!this.#affords(this.#column - cells.length)) this.#column = cells.length
      while (cells.length < this.#column) cells.push(' ')
      for (const character of piece) cells[this.#column++] = character
    }
  }

  control(command: string, count: number): void {
    const steps = count || 1
    if (command === 'A') this.#moveTo(this.#row - steps, this.#column)
    else if (command === 'B') this.#moveTo(this.#row + steps, this.#column)
    else if (command === 'C') this.#moveTo(this.#row, this.#column + steps)
    else if (command === 'D') this.#moveTo(this.#row, this.#column - steps)
    else if (command === 'E') this.#moveTo(this.#row + steps, 0)
    else if (command === 'F') this.#moveTo(this.#row - steps, 0)
    else if (command === 'G') this.#moveTo(this.#row, steps - 1)
    else if (command === 'K') this.#eraseInRow(count)
    else if (command === 'J' && count === 0) this.#eraseBelow()
    // Clearing the screen, or going to a place on it, starts a new line: a log keeps what came before.
    else this.#openRow(this.#rows.length - (this.#rows.at(-1)!.length === 0 ? 1 : 0))
  }

  toString(): string {
    // A progress display that erased itself leaves empty rows below the cursor.
    const last = this.#rows.findLastIndex((cells, row) => row === this.#row || cells.length > 0)
    return this.#rows
      .slice(0, last + 1)
      .map((cells) => cells.join(''))
      .join('\n')
  }

  #affords(blanks: number): boolean {
    return blanks <= 0 || (this.#blanks += blanks) <= mostBlanks
  }

  #openRow(row: number): void {
    this.#rows[row] ??= []
    this.#moveTo(row, 0)
  }

  #moveTo(row: number, column: number): void {
    this.#row = Math.max(0, Math.min(row, this.#rows.length - 1))
    this.#column = Math.max(0, Math.min(column, Math.max(this.#cells.length, widestMove)))
  }

  #eraseInRow(mode: number): void {
    const cells = this.#cells
    if (mode === 1 && this.#affords(this.#column)) cells.fill(' ', 0, this.#column + 1)
    else cells.length = mode === 0 ? Math.min(cells.length, this.#column) : 0
  }

  #eraseBelow(): void {
    this.#eraseInRow(0)
    this.#rows.length = this.#row + 1
  }
}
