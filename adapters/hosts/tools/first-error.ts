// Finds where a failed job's output first speaks of an error. It goes by words alone, and knows no program.
import { stripVTControlCharacters } from 'node:util'
import { succeeded } from '../../../actors/index.js'
import { bytesOf, clip } from '../../text/wording.js'
import { linesBefore, linesFrom } from './neighbours.js'
import { extentOf, type Shown, type Source } from './shown.js'

export interface ErrorExcerpt {
  /** Of the line that has the word. */
  offset: number
  line: string
  /** That line, with a few before it and more after it. */
  text: string
  /** Where `text` ends in the output. */
  to: number
}

/** Of a longer output, this much of the beginning and of the end is searched. */
const searchedBytes = 8 * 1024 * 1024
/** In each of the two, only this many words are looked at. */
const mostWords = 100_000
/** How much of its line is read on either side of a word. */
const nearBytes = 120
const [countBefore, countAfter] = [4, 30]

const word = /error|exception|fail(?:ed|ure)?|fatal|panic(?:ked)?|traceback/gi
/** What comes before a word that is part of a name or a path, or that is denied, as in `0 errors`. */
const harmlessBefore = /(?:[\w/\\.-]|\b(?:0|no|without) )$/i
/** The same after it, as in `error.ts`, `error::Kind` and `failed: 0`. */
const harmlessAfter = /^(?:[\w/\\-]|\.\w|::|"? ?[:=] ?(?:0|null|false)(?:$|[\s,;})]))/
/** As in `error:`, `error TS2304:` and `error[E0308]:`. */
const colonAfter = /^(?: ?\[?[A-Z]+\d+\]?)?:/

/** A finished job's output does not change, so it is searched once. */
const searched = new WeakMap<Shown, Place | undefined>()

interface Place {
  offset: number
  isStrong: boolean
}

export function hasFailed({ jobs, id, owner }: Source): boolean {
  const job = jobs.get(id, owner)
  return job.finishedAt !== undefined && job.status !== 'killed' && !succeeded(job)
}

/** Undefined if the job has not failed, or no line has such a word. */
export function firstError(source: Source, maxBytes: number): ErrorExcerpt | undefined {
  if (!hasFailed(source)) return undefined
  if (!searched.has(source.shown)) searched.set(source.shown, search(source))
  const offset = searched.get(source.shown)?.offset
  if (offset === undefined) return undefined
  const [first, ...after] = linesFrom(source, offset, 1 + countAfter)
  if (!first) return undefined

  let lead = ''
  for (const { text } of linesBefore(source, offset, countBefore).reverse()) {
    if (bytesOf(lead + text) >= maxBytes / 4) break
    lead = `${text}\n${lead}`
  }
  let text = clip(lead + first.text, maxBytes)
  let to = first.nextOffset
  for (const line of after) {
    if (bytesOf(text + line.text) >= maxBytes) break
    text += `\n${line.text}`
    to = line.nextOffset
  }
  return { offset, line: first.text, text, to }
}

/** The first strong form, or else the first weak one. */
function search(source: Source): Place | undefined {
  const { size } = extentOf(source)
  let weak: Place | undefined
  for (let from = 0; from < size;) {
    const { bytes, offset } = source.jobs.peekBytes(source.id, source.owner, {
      offset: from,
      maxBytes: searchedBytes,
    })
    if (bytes.length === 0) break
    // One character for each byte, so that an index is an offset.
    const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1')
    for (const place of placesIn(text, offset)) {
      if (place.isStrong) return place
      weak ??= place
    }
    from = Math.max(offset + bytes.length, size - searchedBytes)
  }
  return weak
}

function* placesIn(text: string, offset: number): Generator<Place> {
  let count = 0
  for (const { 0: found, index } of text.matchAll(word)) {
    if (++count > mostWords) return
    const end = index + found.length
    const near = text.slice(Math.max(0, index - nearBytes), index)
    const rawBefore = near.slice(near.lastIndexOf('\n') + 1)
    const before = uncoloured(rawBefore)
    const after = uncoloured(text.slice(end, end + nearBytes)).replace(/^s\b/i, '')
    if (harmlessAfter.test(after)) continue
    const hasColon = colonAfter.test(after)
    const isClassName = hasColon && /^(?:Error|Exception)$/.test(found) && /\w$/.test(before)
    if (harmlessBefore.test(before.slice(-' without '.length)) && !isClassName) continue
    const isStrong = hasColon || found === found.toUpperCase() || before.trim() === ''
    yield { offset: offset + index - rawBefore.length, isStrong }
  }
}

/** The check costs far less than the stripping, and a log may have a great many of these words. */
function uncoloured(text: string): string {
  return text.includes('\x1b') ? stripVTControlCharacters(text) : text
}
