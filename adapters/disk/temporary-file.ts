import { randomUUID } from 'node:crypto'
import { closeSync, fstatSync, openSync, readSync, rmSync, writeSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { withRoom } from './old-logs.js'
import { unlessGone } from './output-files.js'

/** A private file, which is open only while it is being written. */
export class TemporaryFile {
  readonly device: number
  readonly #path: string
  #fd: number | undefined

  constructor(makeFolder: () => string) {
    this.#path = join(withRoom(tmpdir(), makeFolder), `${randomUUID()}.log`)
    this.#fd = withRoom(this.#path, () => openSync(this.#path, 'wx+', 0o600))
    this.device = fstatSync(this.#fd).dev
  }

  write(position: number, bytes: Uint8Array): void {
    for (let done = 0; done < bytes.length;) {
      done += withRoom(this.#path, () =>
        writeSync(this.#fd!, bytes, done, bytes.length - done, position + done),
      )
    }
  }

  /** False if the file has been deleted. */
  read(position: number, into: Uint8Array): boolean {
    const fd = this.#fd ?? unlessGone(() => openSync(this.#path, 'r'))
    if (fd === undefined) return false
    try {
      readSync(fd, into, 0, into.length, position)
      return true
    } finally {
      if (fd !== this.#fd) closeSync(fd)
    }
  }

  finish(): void {
    // If the temporary folder was emptied meanwhile, the descriptor is the only way to what was written.
    if (this.#fd !== undefined && fstatSync(this.#fd).nlink > 0) this.#close()
  }

  remove(): void {
    this.#close()
    rmSync(this.#path, { force: true })
  }

  #close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd)
    this.#fd = undefined
  }
}
