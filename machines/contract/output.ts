import type { JobSnapshot } from './job.js'

/** The raw bytes of a log from offset `from` up to, but without, `to`. */
export interface ByteRange {
  /** The offset of the first byte. */
  from: number
  /** The offset after the last byte. */
  to: number
}

/** Bytes that a log has lost, because there was no room for them or because of an error. */
export interface Loss extends ByteRange {
  /** Such as `removed to make room for newer output`. */
  reason: string
}

/** Output as clean text. Escape sequences are removed, and a long run of progress updates becomes a count. */
export interface OutputText {
  /** The text, in well-formed Unicode. */
  text: string
  /** What did not fit, or is no longer kept. Where there is room, a line in `text` says so too, except in a tail. */
  omitted?: ByteRange
  /** Set if the bytes behind `text` are not UTF-8, or look like UTF-16, so that it may be garbled. */
  notUtf8?: true
}

/** Ordered output, bounded in memory and addressed by byte offset. It always keeps the beginning and the end. */
export interface OutputLog {
  /** The number of bytes ever written, and so the offset of the next one. */
  readonly size: number
  /** How many of those bytes are no longer kept. */
  readonly droppedBytes: number
  /** Whether `end` has been called. */
  readonly ended: boolean
  /** Set once output has been lost to an error, such as a full disk. */
  readonly warning?: string | undefined
  /** The latest gap that the log's own size limit did not cause. */
  readonly loss?: Loss | undefined
  /** Appends a copy of the chunk. A character may be split between chunks. Ignored after `end`. */
  write(this: void, chunk: string | Uint8Array): void
  /** Counts bytes that were dropped before they got here, so that offsets stay true. A reason makes them its `loss`. */
  skip(byteCount: number, reason?: string): void
  /** Ends the log. The registry calls this when the job ends. */
  end(): void
  /**
   * Its job has ended and the owner has been told, so this log is among the first to go when room is short. It may be
   * called again.
   */
  markReported?(): void
  /** Ends the log and frees all that it holds. */
  release(): void
  /** The ranges that can still be read, in order. */
  kept(): ByteRange[]
  /** The raw bytes of a range, cut short where they are no longer kept. */
  bytes(from: number, to: number): Uint8Array
  /** The text from an offset to the end, or its beginning and end if it is over `maxBytes` in UTF-8. */
  text(from?: number, maxBytes?: number): OutputText
  /** Calls the listener after each write, and with a warning when output is lost. The returned function removes it. */
  watch(listener: (warning?: string) => void): () => void
}

/** The options of `read`. */
export interface ReadOptions {
  /** The most UTF-8 bytes of text to give. Default: 1 MiB. */
  maxBytes?: number | undefined
}

/** What `read` returns. */
export interface JobRead extends OutputText {
  /** The job as it was at the time of the call. */
  snapshot: JobSnapshot
}

/** The options of `peek`. Give `offset` or `tailLines`, or neither for all of the output. */
export interface PeekOptions extends ReadOptions {
  /** Gives one page that starts at this byte offset. */
  offset?: number | undefined
  /** Gives this many lines from the end. */
  tailLines?: number | undefined
}

/** One part of a job's output. */
export interface OutputPage extends OutputText {
  /** The offset at which the next page begins. */
  nextOffset: number
}

/** What `peek` returns. */
export interface JobPeek extends JobRead, OutputPage {
  /** The number of bytes written so far. */
  size: number
  /** Where the next `read` begins. */
  cursor: number
}

/** The options of `follow`, which `filter` and `watch` take too. */
export interface ScanOptions {
  /** The byte offset to start at. Default: 0. */
  offset?: number | undefined
  /** An abort ends `follow`, and makes `filter` or `watch` reject with `wait-aborted`. */
  signal?: AbortSignal | undefined
}

/** The options of `filter`. */
export interface FilterOptions extends ScanOptions, ReadOptions {
  /** The byte offset to stop at. Default: the end. */
  to?: number | undefined
  /** Gives only the lines that `watch` would match, leaving out any that were erased or may yet be redrawn. */
  settled?: boolean | undefined
}

/** RE2 syntax, matched against one line at a time in linear time. Of a RegExp's flags only `i` counts. */
export type Pattern = string | RegExp

/** A line that a pattern matched. */
export interface MatchedLine {
  /** The line, as clean text. */
  text: string
  /** The byte offset at which the line begins. */
  offset: number
  /** Where the line ends, so far. */
  nextOffset: number
  /** About when its end was written, on the registry's clock, if this registry saw that happen. */
  writtenAt?: number
}

/** What `filter` resolves with. */
export interface JobSearch {
  /** The matching lines, in order. */
  lines: MatchedLine[]
  /** Set when more lines match than fit: the offset at which to go on. */
  nextOffset?: number
  /** How much of the output could not be searched, because it is no longer kept. */
  droppedBytes: number
  /** The job as it was when the search ended. */
  snapshot: JobSnapshot
}

/** The options of `watch`. */
export interface WatchOptions extends ScanOptions {
  /** The line to wait for. Without it, `watch` waits for the job to end. */
  pattern?: Pattern | undefined
}

/** What `watch` resolves with. `result` says which came first: a match, the job's ending or the timeout. */
export type JobWatch =
  | { result: 'matched'; line: MatchedLine; snapshot: JobSnapshot }
  | { result: 'finished' | 'timed-out'; snapshot: JobSnapshot }

/**
 * When a job is ready: a port that was opened for it accepts connections, a URL answers with 2xx or 3xx, or a line of
 * its output matches.
 */
export type Readiness = { port: number } | { url: string } | { pattern: Pattern }
