// The output in a state folder, under one bound whichever host wrote it.
import type { KeptOutput, OutputLog, StoredJob } from '../../../actors/index.js'
import { deviceOf, firstToGo, makeRoom, oldLogs, reasonAtBound, type OldLog } from '../../disk/old-logs.js'
import { bytesIn, filesIn, outputIn } from '../../disk/output-files.js'
import { cutOut, flush, Mirror } from '../../disk/output-mirror.js'

/** What is left of a log that has given way: as much as a shell job keeps in memory. */
const headBytes = 32 * 1024
const tailBytes = 96 * 1024

interface Writer {
  mirror: Mirror
  onFault: ((error: unknown) => void) | undefined
  unwatch(): void
}

interface StoredLog extends OldLog {
  readonly folder: string
  reported: boolean
  finished: boolean
  heldBytes: number
  /** Set until the job has finished and all of its output is in the folder. */
  writer?: Writer | undefined
  /** The files as they were when last read, until they change. */
  view?: KeptOutput | undefined
}

export class StoredLogs {
  /** By folder. Finished ones are in the order in which they finished. */
  readonly #logs = new Map<string, StoredLog>()
  readonly #own = new WeakSet<OldLog>()
  readonly #device: number
  #totalBytes = 0

  constructor(
    root: string,
    readonly maxTotalBytes: number,
    /** Once the folder has gone, its paths may be another host's. */
    readonly whyGone: () => string | undefined,
    readonly retryLater: () => void,
  ) {
    this.#device = deviceOf(root)
  }

  /** Takes in what an earlier host left. */
  find(folder: string, reported: boolean): void {
    const heldBytes = bytesIn(filesIn(folder))
    if (heldBytes === 0) return
    const log = this.#logAt(folder)
    log.reported = reported
    this.#count(log, heldBytes)
    this.#retire(log)
  }

  keep(folder: string, source: OutputLog, onFault: (error: unknown) => void): void {
    const log = this.#logAt(folder)
    log.finished = false
    oldLogs.delete(log)
    log.writer = {
      mirror: new Mirror(source, folder),
      onFault,
      unwatch: source.watch(() => this.#write(log)),
    }
    this.#write(log)
  }

  /** For a job that has finished. */
  finish(folder: string, { reported }: StoredJob): void {
    const log = this.#logs.get(folder)
    if (!log) return
    log.reported = reported
    log.finished = true
    this.#write(log)
  }

  retry(): void {
    for (const log of this.#logs.values()) this.#write(log)
  }

  outputOf(folder: string): KeptOutput {
    const log = this.#logAt(folder)
    const view = (): KeptOutput => {
      const reason = this.whyGone()
      if (!reason) return (log.view ??= outputIn(folder))
      return { kept: () => [], bytes: () => new Uint8Array(0), loss: { from: 0, to: size, reason } }
    }
    const size = this.whyGone() ? 0 : (view().kept().at(-1)?.to ?? 0)
    return {
      kept: () => view().kept(),
      bytes: (from, to) => view().bytes(from, to),
      get loss() {
        return view().loss
      },
    }
  }

  forget(folder: string): void {
    const log = this.#logs.get(folder)
    if (!log) return
    log.writer?.unwatch()
    this.#count(log, 0)
    this.#logs.delete(folder)
    oldLogs.delete(log)
  }

  close(): void {
    for (const folder of this.#logs.keys()) this.forget(folder)
  }

  #logAt(folder: string): StoredLog {
    const log: StoredLog = this.#logs.get(folder) ?? {
      folder,
      device: this.#device,
      reported: false,
      finished: false,
      heldBytes: 0,
      giveWay: (reason) => this.#cut(log, headBytes, tailBytes, reason),
    }
    this.#logs.set(folder, log)
    this.#own.add(log)
    return log
  }

  #write(log: StoredLog): void {
    const { writer } = log
    if (!writer) return
    const gone = this.whyGone()
    if (gone) return warnOnce(writer, new Error(gone))
    const { mirror } = writer
    mirror.catchUp()
    this.#count(log, mirror.heldBytes)
    if (mirror.fault) {
      this.retryLater()
      warnOnce(writer, mirror.fault)
    } else if (log.finished) {
      log.writer = undefined
      this.#retire(log)
      try {
        if (log.heldBytes > 0) flush(log.folder)
      } catch (error) {
        warnOnce(writer, error)
      }
    }
    this.#keepBound()
  }

  #retire(log: StoredLog): void {
    log.finished = true
    this.#logs.delete(log.folder)
    this.#logs.set(log.folder, log)
    if (log.heldBytes > headBytes + tailBytes) oldLogs.add(log)
  }

  /** Middles go first, and beginnings and ends only when no middle is left. A live job's output is never taken. */
  #keepBound(): void {
    while (this.#totalBytes > this.maxTotalBytes) {
      const reason = reasonAtBound(this.maxTotalBytes)
      if (makeRoom((log) => this.#own.has(log), reason)) continue
      const log = firstToGo(
        [...this.#logs.values()].filter((old) => old.finished && !old.writer && old.heldBytes > 0),
      )
      if (!log) return
      this.#cut(log, 0, 0, reason)
      // Even if it could not be removed, or this would never end.
      this.#count(log, 0)
    }
  }

  #cut(log: StoredLog, from: number, endBytes: number, reason: string): void {
    if (this.whyGone()) return
    log.view = undefined
    try {
      const to = (filesIn(log.folder).at(-1)?.to ?? 0) - endBytes
      if (from < to) cutOut(log.folder, { from, to, reason })
      this.#count(log, bytesIn(filesIn(log.folder)))
    } catch {
      // The write that needed the room must not fail for this. The next log gives way instead.
    }
  }

  #count(log: StoredLog, heldBytes: number): void {
    this.#totalBytes += heldBytes - log.heldBytes
    log.heldBytes = heldBytes
    log.view = undefined
  }
}

function warnOnce(writer: Writer, error: unknown): void {
  const { onFault } = writer
  writer.onFault = undefined
  onFault?.(error)
}
