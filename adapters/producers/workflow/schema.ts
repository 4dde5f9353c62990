import { createRequire } from 'node:module'
import type * as Validators from '@modelcontextprotocol/server/validators/ajv'
import { messageOf } from '../../text/wording.js'

/** An object with none of these, such as `{ name: 'string' }`, is a sketch that would let any answer pass. */
const keywords = [
  'type',
  'properties',
  'required',
  'items',
  'enum',
  'const',
  'anyOf',
  'oneOf',
  'allOf',
  '$ref',
]

/** Refuses a schema that cannot be used. The function gives a value back, or throws if it does not match. */
export function parserFor(schema: unknown, refuse: (why: string) => never): (value: unknown) => unknown {
  // Loaded here, because most scripts have no schema. Not zod, whose conversion skips keywords such as `required`.
  const load = createRequire(import.meta.url)
  const { AjvJsonSchemaValidator } = load('@modelcontextprotocol/server/validators/ajv') as typeof Validators
  try {
    if (!keywords.some((keyword) => Object.hasOwn(schema as object, keyword))) {
      throw new Error("expected a JSON Schema, such as { type: 'object', properties: {…}, required: […] }")
    }
    const validate = new AjvJsonSchemaValidator().getValidator(JSON.parse(JSON.stringify(schema)) as object)
    return (value) => {
      const { valid, errorMessage } = validate(value)
      if (!valid) throw new Error(`the answer does not match the schema: ${errorMessage}`)
      return value
    }
  } catch (error) {
    return refuse(`agent() cannot use this schema: ${messageOf(error)}`)
  }
}
