// What a run's work opened, in which order, and how each thing ended. No verdict reads a clock: they all read this.
import type { Fault, ResourceKind } from './tracing/resource.js'

/** Finds the same thing in another run: the one that its line of code opens after `nth` others. */
export interface Target {
  kind: ResourceKind
  site: string
  nth: number
  words: string
}

export interface Entry extends Target {
  /** Equal for two things that do the same, such as two attempts at one request. */
  purpose: string
  /** How it came to its own end. Undefined if it was stopped first. */
  course: string | undefined
  /** Positions in the run's order of events. */
  begunAt: number
  endedAt: number
  atCancel: 'over' | 'pending' | 'not begun'
  endedAfterCancel: boolean
  /** False for what only gets a result: nobody downloads or starts a thread in order to commit or to clean up. */
  mayCommit: boolean
  /** False for what is not waited for in its own right, such as a timer that only yields, or a child's pipe. */
  isWait: boolean
  repeats: boolean
  faults: Fault[]
}

export const isAt = (entry: Target, { site, nth }: Target): boolean =>
  entry.site === site && entry.nth === nth

export function firstOfEachPurpose(entries: Entry[]): Entry[] {
  return entries.filter((entry) => entries.find(({ purpose }) => purpose === entry.purpose) === entry)
}

/** What the work waited for to the end, before any cancel. */
export function waitsIn(history: Entry[]): Entry[] {
  return history.filter(
    (entry) => entry.isWait && entry.course !== undefined && entry.atCancel !== 'not begun',
  )
}

/** Whether it went on after the cancel to the end that it has when it is left alone. */
export function ranItsCourse(entry: Entry, usual: Entry[]): boolean {
  return (
    entry.endedAfterCancel && usual.some(({ site, course }) => site === entry.site && course === entry.course)
  )
}

/** Whether the cancel stopped one of the usual waits while it was under way. */
export function stoppedOneOf(waits: Entry[], history: Entry[]): boolean {
  return history.some(
    (entry) =>
      entry.atCancel === 'pending' && waits.some((wait) => isAt(wait, entry)) && !ranItsCourse(entry, waits),
  )
}
