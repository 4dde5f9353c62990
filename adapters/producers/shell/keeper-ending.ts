// How a command's ending gets from its keeper to a host, even on a full disk: its room is taken before the start.
import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import type { JobOutcome, OutputLog } from '../../../actors/index.js'
import { unlessGone, writeAt } from '../../disk/output-files.js'
import type { Mirror } from '../../disk/output-mirror.js'
import type { Leftovers } from '../../process/leftovers.js'
import { filesOf } from './keeper-files.js'

export interface KeptOutcome extends JobOutcome {
  /** Set if the keeper goes on, with what the command left running. */
  leftovers?: Leftovers
}

interface Ending extends KeptOutcome {
  /** The end of the output, if it could not be written to its own files, and why not. */
  unwritten?: { offset: number; base64: string; reason: string }
}

const reservedBytes = 64 * 1024
const unwrittenBytes = 32 * 1024

/** Spaces, which JSON allows after a value. */
export function reserveEnding(folder: string): void {
  writeFileSync(filesOf(folder).draft, ' '.repeat(reservedBytes), { mode: 0o600 })
}

export function writeEnding(folder: string, outcome: KeptOutcome, mirror?: Mirror): void {
  const files = filesOf(folder)
  const ending: Ending = { ...outcome }
  if (mirror?.fault) {
    const { log, end, fault } = mirror
    const offset = Math.max(end, log.size - unwrittenBytes, log.kept().at(-1)?.from ?? 0)
    const base64 = Buffer.from(log.bytes(offset, log.size)).toString('base64')
    ending.unwritten = { offset, base64, reason: fault.message }
  }
  // Padded, so that nothing is left of an earlier try.
  const earlierBytes = unlessGone(() => statSync(files.draft).size) ?? 0
  const text = JSON.stringify(ending).padEnd(Math.max(reservedBytes, earlierBytes))
  writeFileSync(files.draft, text, { flag: existsSync(files.draft) ? 'r+' : 'w', mode: 0o600, flush: true })
  renameSync(files.draft, files.outcome)
}

/** For a keeper that has gone, or has written one. Any output that came with the ending goes to the log. */
export function readEnding(folder: string, log: OutputLog): KeptOutcome {
  const files = filesOf(folder)
  const text = unlessGone(() => readFileSync(files.outcome, 'utf8'))
  if (!text) {
    // Only a keeper that had no room reserved leaves an empty draft.
    const cause =
      unlessGone(() => statSync(files.draft).size) === 0
        ? 'the disk was full when its keeper wrote down the ending'
        : 'the machine restarted, its keeper was killed or its folder was moved or deleted'
    return { status: 'failed', detail: `lost: ${cause}` }
  }
  const { unwritten, ...outcome } = JSON.parse(text) as Ending
  if (unwritten) {
    const { offset, base64, reason } = unwritten
    writeAt(log, offset, Buffer.from(base64, 'base64'), { from: log.size, to: offset, reason })
  }
  return outcome
}
