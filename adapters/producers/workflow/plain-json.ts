/** `JSON.stringify`, but it throws at what that would silently spoil: NaN, a function, a Map, a promise. */
export function plainJson(value: unknown): string {
  return JSON.stringify(value ?? null, (key, part: unknown) => {
    const kind = Object.prototype.toString.call(part).slice('[object '.length, -1)
    const plain = /^(Null|Undefined|Boolean|String|Array|Object)$/.test(kind) || Number.isFinite(part)
    if (plain) return part
    throw new TypeError(`${key ? `"${key}"` : 'it'} is ${kind === 'Number' ? String(part) : `a ${kind}`}`)
  })
}
