const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
const calendar = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' })

/** With the date, unless that is today's. */
export function timeOf(at: number): string {
  const isToday = new Date(at).toDateString() === new Date().toDateString()
  return isToday ? clock.format(at) : `${calendar.format(at)} ${clock.format(at)}`
}

export const count = (number: number): string => number.toLocaleString('en')

export const bytes = (number: number): string => `${count(number)} byte${number === 1 ? '' : 's'}`

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.max(0, Math.floor(ms))}ms`
  if (ms < 60_000) return `${(Math.floor(ms / 100) / 10).toFixed(1)}s`
  const minutes = Math.floor(ms / 60_000)
  if (minutes < 60) return `${minutes}m ${twoDigits((ms / 1000) % 60)}s`
  const hours = Math.floor(minutes / 60)
  return hours < 48 ? `${hours}h ${twoDigits(minutes % 60)}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`
}

function twoDigits(number: number): string {
  return String(Math.floor(number)).padStart(2, '0')
}
