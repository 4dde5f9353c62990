// A skill's front matter is meant as YAML, but people write it as they would a form.
import { parse } from 'yaml'
import { attempt } from '../../../flow/attempt.js'
import { messageOf } from '../../../text/wording.js'

/** A key at the start of a line, and all that follows until the next key or comment. */
const entry = /^([\w-]+)[ \t]*:(.*(?:\n(?!#|["']?[\w-]+["']?[ \t]*:(?!\/\/)).*)*)/gm
const invocationSetting =
  /(?:^|[{,])[ \t]*["']?disable[-_ ]?model[-_ ]?invocation\b["' \t]*[:=]?\s*["']?(\w*)/gim

/** Every value is text, so that a skill named 1.10 or no stays that. */
const read = (yaml: string): unknown => parse(yaml, { schema: 'failsafe', logLevel: 'error' })

/** The keys are in lower case. */
export function fieldsIn(yaml: string): Record<string, unknown> {
  const strict = yaml.replace(entry, (whole, key: string, value: string) =>
    isProse(whole, key, value) ? `${key}: ${JSON.stringify(value)}` : whole,
  )
  try {
    const fields = Object.entries(Object(read(strict)) as object)
    return Object.fromEntries(fields.map(([key, value]) => [key.toLowerCase(), value]))
  } catch (cause) {
    const why = messageOf(cause).split('\n')[0]!.replace(/:$/, '')
    throw new Error(`its front matter is not YAML: ${why}`, { cause })
  }
}

/** In prose YAML would refuse a colon or a bracket, and drop all from a `#` on. */
function isProse(whole: string, key: string, value: string): boolean {
  if (/^\s*["'|>]/.test(value)) return false
  return key.toLowerCase() === 'description' || typeof attempt(() => read(whole)) !== 'object'
}

/**
 * It is found in the text, so that no slip of indentation or spelling can make it part of another value. Only a plain no
 * leaves the skill to the model.
 */
export function isKeptForPeople(yaml: string): boolean {
  return [...yaml.matchAll(invocationSetting)].some(([, value]) => !/^(false|no|off|0)$/i.test(value!))
}
