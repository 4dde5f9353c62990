import type * as z from 'zod'
import { attempt } from '../../flow/attempt.js'
import { parseDuration } from '../../options/duration.js'

/** What other agents' tools, and this one's siblings, call an argument. Case and underscores do not count. */
const otherNames: Record<string, string[]> = {
  command: ['cmd'],
  workdir: ['cwd', 'dir', 'directory', 'workingdirectory', 'workingdir'],
  timeout_ms: ['timeout'],
  run_in_background: ['background', 'isbackground'],
  job_id: ['id', 'job', 'jobids', 'ids', 'taskid', 'bashid', 'shellid'],
  job_ids: ['id', 'ids', 'job', 'jobs', 'jobid', 'taskid'],
  filter: ['grep'],
  pattern: ['filter', 'regex'],
  text: ['input', 'chars'],
  keys: ['key'],
  tty: ['pty', 'terminal'],
  env: ['environment'],
  ready: ['readywhen', 'waitfor'],
  path: ['filepath', 'file', 'filename', 'targetfile', 'absolutepath'],
  start_line: ['offset', 'line', 'fromline'],
  max_lines: ['limit', 'numlines'],
  content: ['contents', 'text', 'filetext'],
  old_string: ['oldstr', 'oldtext', 'old'],
  new_string: ['newstr', 'newtext', 'new'],
}

/**
 * Models quote numbers and booleans, give a list as one string, use the names that they know from other tools, and
 * fill unused arguments with null or ''. What could mean two things is given to `refuse`.
 */
export function asMeant(
  input: unknown,
  { properties = {}, required = [] }: z.core.JSONSchema.BaseSchema,
  refuse: (name: string, why: string) => void,
): unknown {
  if (typeof input !== 'object' || Array.isArray(input)) return input ?? {}
  const isRequired = (typed: string) =>
    required.some((own) => own === typed || (!Object.hasOwn(input!, own) && means(typed, own)))
  const given = Object.entries(input ?? {}).filter(
    ([name, value]) => isRequired(name) || (value !== null && value !== undefined && value !== ''),
  )
  // An argument that is given twice keeps its second name, and is refused under it.
  const free = new Set(Object.keys(properties).filter((own) => !given.some(([name]) => name === own)))
  return Object.fromEntries(
    given.map(([typed, value]) => {
      const name = Object.hasOwn(properties, typed)
        ? typed
        : ([...free].find((own) => means(typed, own)) ?? typed)
      free.delete(name)
      if (name.endsWith('_ms') && !bare(typed).endsWith('ms') && isBareNumber(value)) {
        refuse(typed, `a bare number may be seconds or milliseconds; give ${name}, or a unit, as in "120s"`)
      }
      return [name, asType(name, value, properties[name])]
    }),
  )
}

function means(typed: string, own: string): boolean {
  return [bare(own), ...(otherNames[own] ?? [])].includes(bare(typed))
}

function bare(name: string): string {
  return name.toLowerCase().replace(/[_-]/g, '')
}

/** 0 is the same in any unit. */
function isBareNumber(value: unknown): boolean {
  return ['number', 'string'].includes(typeof value) && /^[^a-z]*[1-9][^a-z]*$/i.test(String(value))
}

function asType(name: string, value: unknown, property: z.core.JSONSchema._JSONSchema | undefined): unknown {
  if (typeof property !== 'object') return value
  const { type } = property
  if (name === 'ready') return asReadiness(value, property)
  if (name === 'outside_sandbox' && String(value).toLowerCase() === 'false') return undefined
  if (type === 'string' && typeof value === 'number') return String(value)
  if (type === 'string' && Array.isArray(value) && value.length === 1) return value[0]
  if (name === 'env') return asVariables(value)
  if (typeof value !== 'string') return value
  const word = value.trim().toLowerCase()
  if (type === 'integer' && /^-?\d+(\.0*)?$/.test(word)) return Number(word)
  if (name.endsWith('_ms')) return parseDuration(word) ?? value
  if (type === 'boolean' && /^(true|false)$/.test(word)) return word === 'true'
  if (type === 'array') return value.split(/[\s,"'[\]]+/).filter(Boolean)
  return property.enum ? word : value
}

/** A bare value is a port, a URL or a pattern by its look. Unused fields come as 0 or '', and may be all there is. */
function asReadiness(given: unknown, schema: z.core.JSONSchema.BaseSchema): unknown {
  const value = typeof given === 'string' ? (attempt(() => JSON.parse(given) as unknown) ?? given) : given
  if (!value) return undefined
  if (typeof value === 'number') return { port: value }
  if (typeof value === 'string') {
    if (/^\s*\d+\s*$/.test(value)) return asReadiness(Number(value), schema)
    return /^\s*https?:\/\//i.test(value) ? { url: value } : { pattern: value }
  }
  if (typeof value !== 'object' || Array.isArray(value)) return value
  const used = Object.entries(value).filter(([, field]) => field && field !== '0')
  return used.length > 0 ? asMeant(Object.fromEntries(used), schema, () => {}) : undefined
}

/** Variables come as JSON in a string, as a list of `NAME=value`, and with numbers and booleans for values. */
function asVariables(given: unknown): unknown {
  const value = typeof given === 'string' ? (attempt(() => JSON.parse(given) as unknown) ?? given) : given
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) {
    const pairs = value.map((entry) => /^(\w+)=(.*)$/s.exec(String(entry))?.slice(1))
    return pairs.every((pair) => pair !== undefined) ? Object.fromEntries(pairs) : value
  }
  const asText = (one: unknown) => (typeof one === 'number' || typeof one === 'boolean' ? String(one) : one)
  return Object.fromEntries(Object.entries(value).map(([name, one]) => [name, asText(one)]))
}
