// Reads and writes whole text files. Each path is free of links, and each function is over before anything else runs.
import {
  closeSync,
  constants,
  existsSync,
  ftruncateSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  rmSync,
  writeSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { attempt } from '../../../../flow/attempt.js'
import { memorySize, messageOf } from '../../../../text/wording.js'

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR } = constants
const largestFileBytes = 16 * 1024 * 1024

/** The text with its byte order mark and line ends, or undefined if there is no such file. */
export function readText(path: string): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  if (!stats) return undefined
  if (stats.isDirectory()) throw new Error('it is a folder')
  if (!stats.isFile()) throw new Error('it is a pipe, a socket or a device, and not a file')
  if (stats.size > largestFileBytes) throw new Error(`it is over ${memorySize(largestFileBytes)}`)
  const bytes = withFile(path, O_RDONLY, (fd) => readFileSync(fd))
  const text = attempt(() => new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes))
  if (text === undefined || text.includes('\0')) throw new Error('it is not UTF-8 text')
  return text
}

/**
 * Writes in place, which keeps the file's mode, owner and hard links. If that fails, `before` is put back, and a file
 * that is new is removed.
 */
export function writeText(path: string, text: string, before: string | undefined): void {
  if (/\p{Cs}/u.test(text))
    throw new Error('the text would have half of a surrogate pair, which UTF-8 cannot hold')
  if (before === undefined) makeFolders(dirname(path))
  withFile(path, before === undefined ? O_RDWR | O_CREAT | O_EXCL : O_RDWR, (fd, heldPath) => {
    try {
      fill(fd, text)
    } catch (cause) {
      attempt(() => (before === undefined ? rmSync(heldPath) : fill(fd, before)))
      const state = attempt(() => readText(path) === before)
        ? 'nothing has changed'
        : 'the file may be damaged'
      throw new Error(`${reasonOf(cause)}; ${state}`, { cause })
    }
  })
}

/** A system error ends with the call and the path, which may be one that `inFolder` made. */
export function reasonOf(error: unknown): string {
  const { syscall } = error as NodeJS.ErrnoException
  return syscall ? messageOf(error).split(`, ${syscall}`)[0]! : messageOf(error)
}

function fill(fd: number, text: string): void {
  const bytes = Buffer.from(text)
  for (let done = 0; done < bytes.length;) done += writeSync(fd, bytes, done, bytes.length - done, done)
  ftruncateSync(fd, bytes.length)
}

function makeFolders(folder: string): void {
  if (existsSync(folder)) return
  makeFolders(dirname(folder))
  inFolder(dirname(folder), (parent) => mkdirSync(join(parent, basename(folder))))
}

function withFile<Value>(path: string, flags: number, use: (fd: number, heldPath: string) => Value): Value {
  return inFolder(dirname(path), (folder) => {
    const heldPath = join(folder, basename(path))
    const fd = openSync(heldPath, flags | O_NOFOLLOW | O_NONBLOCK)
    try {
      return use(fd, heldPath)
    } finally {
      closeSync(fd)
    }
  })
}

/**
 * A sandboxed job could swap a folder for a link after the path was judged. So the folder is held open, and `use` gets
 * a path to it that cannot be redirected, where the system has such paths.
 */
function inFolder<Value>(folder: string, use: (heldPath: string) => Value): Value {
  const fd = openSync(folder, O_RDONLY | O_DIRECTORY)
  try {
    const heldPath = `/proc/self/fd/${fd}`
    const opened = attempt(() => readlinkSync(heldPath))
    if (opened === undefined) return use(folder)
    if (opened !== folder) throw new Error(`${folder} has just been moved or replaced`)
    return use(heldPath)
  } finally {
    closeSync(fd)
  }
}
