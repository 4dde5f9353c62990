// A plain model of a log with gaps: an array with a byte at each offset, or undefined.
import fc from 'fast-check'

export const steps = (maxBytes) =>
  fc.array(fc.record({ skips: fc.nat(3).map((n) => n === 0), length: fc.nat(maxBytes) }), {
    maxLength: 25,
    size: 'max',
  })

export function play({ skips, length }, log, model) {
  const bytes = Array.from({ length }, (_, n) => (skips ? undefined : 1 + ((model.length + n) % 251)))
  if (skips) log.skip(length)
  else log.write(Uint8Array.from(bytes))
  model.push(...bytes)
}

export function contentOf(output, size = output.size) {
  const content = Array.from({ length: size })
  for (const { from, to } of output.kept())
    output.bytes(from, to).forEach((byte, n) => (content[from + n] = byte))
  return content
}
