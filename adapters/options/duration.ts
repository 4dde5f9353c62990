const units: [name: RegExp, ms: number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
]

/** Milliseconds, from a whole number of them or from amounts with units, such as `1.5s` or `1m30s`. */
export function parseDuration(text: string): number | undefined {
  if (text.length > 100) return undefined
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
  return Number.isSafeInteger(ms) ? ms : undefined
}
