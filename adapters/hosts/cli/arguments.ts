import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { InvalidArgumentError } from 'commander'
import { expandHome } from '../../expand-home.js'

export function positiveInteger(text: string): number {
  const value = Number(text)
  if (/^\d+$/.test(text) && Number.isSafeInteger(value) && value > 0) return value
  throw new InvalidArgumentError('Expected a whole number, 1 or more.')
}

const units: [name: RegExp, ms: number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
]

/** Milliseconds, from a whole number of them or from amounts with units, such as `1.5s` or `1m30s`. */
export function durationOrZero(text: string): number {
  const plain = text
    .trim()
    .toLowerCase()
    .replace(/(?<=\d)[_,](?=\d{3}(?!\d))/g, '')
  let sum = 0
  const rest = plain.replace(/(\d+(?:\.\d+)?|\.\d+) *([a-z]+) */g, (_, amount: string, unit: string) => {
    sum += Number(amount) * (units.find(([name]) => name.test(unit))?.[1] ?? NaN)
    return ''
  })
  const ms = /^\d+$/.test(plain) ? Number(plain) : Math.round(plain && !rest ? sum : NaN)
  if (Number.isSafeInteger(ms)) return ms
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

/** For a flag that may be repeated, or given a list with commas. */
export function names(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)]
}
