import type { JobSnapshot } from './job.js'

/** The raw bytes of a log from offset `from` up to, but without, `to`. */
export interface ByteRange {
  from: number
  to: number
}

/** Bytes that a log has lost, because there was no room for them or because of an error. */
export interface Loss extends ByteRange {
  /** Such as `removed to make room for newer output`. */
  reason: string
}

/** Clean text: no escape sequences or control characters, a count for progress frames, well-formed Unicode. */
export interface OutputText {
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
  readonly droppedBytes: number
  readonly ended: boolean
  /** Set once output has been lost to an error, such as a full disk. */
  readonly warning?: string | undefined
  /** The latest gap that has another cause than the log's own cap. */
  readonly loss?: Loss | undefined
  /** Appends a copy of the chunk. A character may be split between chunks. Ignored after `end`. */
  write(this: void, chunk: string | Uint8Array): void
  /** Counts bytes that were dropped before they got here, so that offsets stay true. A reason makes them its `loss`. */
  skip(byteCount: number, reason?: string): void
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

export interface ReadOptions {
  /** The most UTF-8 bytes of text to give. Default: 1 MiB. */
  maxBytes?: number | undefined
}

export interface JobRead extends OutputText {
  snapshot: JobSnapshot
}

export interface PeekOptions extends ReadOptions {
  /** Gives one page that starts at this byte offset. */
  offset?: number | undefined
  /** Gives the last lines. */
  tailLines?: number | undefined
}

export interface OutputPage extends OutputText {
  /** The offset at which to go on. */
  nextOffset: number
}

export interface JobPeek extends JobRead, OutputPage {
  /** The number of bytes written so far. */
  size: number
  /** Where the next `read` begins. */
  cursor: number
}

export interface ScanOptions {
  /** The byte offset to start at. Default: 0. */
  offset?: number | undefined
  signal?: AbortSignal | undefined
}

export interface FilterOptions extends ScanOptions, ReadOptions {
  /** The byte offset to stop at. Default: the end. */
  to?: number | undefined
  /** Gives only the lines that `watch` would: those that have settled, and were not erased. */
  settled?: boolean | undefined
}

/** RE2 syntax, matched against one line at a time in linear time. Of a RegExp's flags only `i` counts. */
export type Pattern = string | RegExp

export interface MatchedLine {
  text: string
  offset: number
  /** Where the line ends, so far. */
  nextOffset: number
  /** About when its end was written, on the registry's clock, if this registry saw that happen. */
  writtenAt?: number
}

export interface JobSearch {
  lines: MatchedLine[]
  /** Set when more lines match than fit: the offset at which to go on. */
  nextOffset?: number
  /** How much of the output could not be searched, because it is no longer kept. */
  droppedBytes: number
  snapshot: JobSnapshot
}

export interface WatchOptions extends ScanOptions {
  pattern?: Pattern | undefined
}

export type JobWatch =
  | { result: 'matched'; line: MatchedLine; snapshot: JobSnapshot }
  | { result: 'finished' | 'timed-out'; snapshot: JobSnapshot }

/**
 * When a job is ready: a port that was opened for it accepts connections, a URL answers with 2xx or 3xx, or a line of
 * its output matches.
 */
export type Readiness = { port: number } | { url: string } | { pattern: Pattern }
