import type { JobView } from '../../control/wire.js'

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })

export const isLive = (job: JobView): boolean => job.finishedAt === undefined

export const timeOfDay = (at: number): string => clock.format(at)

export const count = (number: number): string => number.toLocaleString('en')

/** A live job counts in whole seconds, so that a list of them does not flicker. */
export function durationOf({ startedAt, finishedAt }: JobView, now: number): string {
  const ms = Math.max(0, (finishedAt ?? now) - startedAt)
  return finishedAt === undefined && ms < 60_000 ? `${Math.floor(ms / 1000)}s` : duration(ms)
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.floor(ms))}ms`
  if (ms < 60_000) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`
  const minutes = Math.floor(ms / 60_000)
  if (minutes < 60) return `${minutes}m ${twoDigits((ms / 1000) % 60)}s`
  return `${Math.floor(minutes / 60)}h ${twoDigits(minutes % 60)}m`
}

function twoDigits(number: number): string {
  return String(Math.floor(number)).padStart(2, '0')
}
