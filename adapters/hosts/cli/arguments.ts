import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { InvalidArgumentError } from 'commander'
import { parseDuration } from '../../options/duration.js'
import { expandHome } from '../../options/expand-home.js'

export function positiveInteger(text: string): number {
  const value = Number(text)
  if (/^\d+$/.test(text) && Number.isSafeInteger(value) && value > 0) return value
  throw new InvalidArgumentError('Expected a whole number, 1 or more.')
}

export function count(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text)
  throw new InvalidArgumentError('Expected a whole number, 0 or more.')
}

export function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text)
  throw new InvalidArgumentError('Expected a whole number from 0 to 65535.')
}

export function durationOrZero(text: string): number {
  const ms = parseDuration(text)
  if (ms !== undefined) return ms
  throw new InvalidArgumentError('Expected a whole number of milliseconds, or a time such as 30s or 1m30s.')
}

export function duration(text: string): number {
  const ms = durationOrZero(text)
  if (ms > 0) return ms
  throw new InvalidArgumentError('Expected a time of 1 ms or more.')
}

export function directory(value: string): string {
  const path = expandHome(value)
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path)
  throw new InvalidArgumentError('There is no such directory.')
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value]

/** For a flag that may be repeated, or given a list with commas. */
export function names(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)]
}
