// Node announces no file descriptor, so the functions that open and close one are wrapped while a check runs.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { attempt } from '../../flow/attempt.js'
import { contextOf, here } from './context.js'
import { systemError } from './faults.js'
import { Origin } from './origin.js'
import { wrap } from './spy.js'

interface Descriptor {
  isOpen(): boolean
  close(): void
}

/** The file that each of the work's descriptors stands for. A number is used again once it has been closed. */
const descriptors = new Map<number, { fileId: string | undefined }>()

/** Work that scans a folder opens too many files to take a stack for each. */
const stacksPerRun = 50
const filesOpened = new WeakMap<object, number>()

/** Gives the function that undoes it. */
export function traceFiles(): () => void {
  const undos = [
    wrap(fs, 'openSync', (open, given) => {
      const fd = open(...given) as number
      report(given[0], 'openSync')?.(descriptorOf(fd))
      return fd
    }),
    wrap(fs, 'open', (open, given) => {
      const callback = given.at(-1)
      if (typeof callback !== 'function') return open(...given)
      let settle: ReturnType<typeof report>
      let fault: Error | undefined
      open(...given.slice(0, -1), (refusal: unknown, fd: number) => {
        if (fault && !refusal) fs.closeSync(fd)
        const error = refusal ?? fault ?? null
        settle?.(error ? undefined : descriptorOf(fd))
        callback(error, ...(error ? [] : [fd]))
      })
      settle = report(given[0], 'open', () => void (fault = systemError('open', 'EMFILE')))
      return undefined
    }),
    wrap(fs.promises, 'open', async (open, given) => {
      const settle = report(given[0], 'promises')
      let handle: fs.promises.FileHandle | undefined
      try {
        return (handle = (await open(...given)) as fs.promises.FileHandle)
      } finally {
        settle?.(
          handle && { isOpen: () => handle!.fd >= 0, close: () => void handle!.close().catch(() => {}) },
        )
      }
    }),
    ...['close', 'closeSync'].map((name) =>
      wrap(fs, name, (close, given) => (descriptors.delete(given[0] as number), close(...given))),
    ),
  ]
  syncBuiltinESMExports()
  return () => {
    for (const undo of undos) undo()
    descriptors.clear()
    syncBuiltinESMExports()
  }
}

/** A file counts as open from the moment it is asked for. Give the result what came of that. */
function report(
  path: unknown,
  opener: 'open' | 'openSync' | 'promises',
  fail?: () => void,
): ((opened: Descriptor | undefined) => void) | undefined {
  const context = contextOf()
  if (!context) return undefined
  const { witness } = context
  const count = (filesOpened.get(witness) ?? 0) + 1
  filesOpened.set(witness, count)
  const origin = opener === 'openSync' && count > stacksPerRun ? Origin.unknown : here(context).origin
  let state: Descriptor | undefined = { isOpen: () => true, close() {} }
  const isStream = () => origin.isWithin(/^node:internal\/fs\/streams/)
  witness.opened({
    kind: 'file',
    origin,
    describe: () => `a file (${String(path)})`,
    isOpen: () => state?.isOpen() ?? false,
    close: () => state?.close(),
    mayBeClosing: () => true,
    isBackground: () => opener !== 'promises' && !isStream(),
    isIncidental: () => true,
    ...(fail && { fail, faults: () => (isStream() ? ['open'] : []) }),
  })
  return (opened) => void (state = opened)
}

function descriptorOf(fd: number): Descriptor {
  const entry = { fileId: fileIdOf(fd) }
  descriptors.set(fd, entry)
  return {
    // A socket that was made of it closes it unseen.
    isOpen: () => descriptors.get(fd) === entry && fileIdOf(fd) === entry.fileId,
    // Whoever holds the number would go on to close somebody else's file.
    close: () => descriptors.delete(fd),
  }
}

function fileIdOf(fd: number): string | undefined {
  const stats = attempt(() => fs.fstatSync(fd))
  return stats && `${stats.dev}:${stats.ino}`
}
