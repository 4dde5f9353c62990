import type * as z from 'zod'

/**
 * Models quote numbers and booleans, give a list as one string or under its singular name, and fill unused arguments
 * with null or ''.
 */
export function asMeant(
  input: unknown,
  { properties = {}, required = [] }: z.core.JSONSchema.BaseSchema,
): unknown {
  if (typeof input !== 'object' || Array.isArray(input)) return input ?? {}
  const given = Object.entries(input ?? {}).filter(
    ([name, value]) => required.includes(name) || (value !== null && value !== undefined && value !== ''),
  )
  const meant = (name: string): string =>
    !(name in properties) && `${name}s` in properties && !given.some(([other]) => other === `${name}s`)
      ? `${name}s`
      : name
  return Object.fromEntries(
    given.map(([name, value]) => [meant(name), asType(value, properties[meant(name)])]),
  )
}

function asType(value: unknown, property: z.core.JSONSchema._JSONSchema | undefined): unknown {
  if (typeof property !== 'object') return value
  const { type } = property
  if (type === 'string' && typeof value === 'number') return String(value)
  if (typeof value !== 'string') return value
  const word = value.trim().toLowerCase()
  if (type === 'integer' && /^-?\d+(\.0*)?$/.test(word)) return Number(word)
  if (type === 'boolean' && /^(true|false)$/.test(word)) return word === 'true'
  if (type === 'array') return value.split(/[\s,"'[\]]+/).filter(Boolean)
  return property.enum ? word : value
}
