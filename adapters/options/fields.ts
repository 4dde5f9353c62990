// The kinds of value that options take. Text may be a secret, so a refusal quotes only a number or a choice.
import * as z from 'zod/mini'
import type { Field } from './schema.js'

const expecting = (what: string, show: (value: unknown) => string = shown) => ({
  error: ({ input }: { input?: unknown }) => `expected ${what}, got ${show(input)}`,
})

const shown = (value: unknown): string =>
  typeof value === 'number' || value === null ? String(value) : typeof value

export const string = z.string(expecting('a string'))

export const text = z
  .string(expecting('some text'))
  .check(z.regex(/\S/, 'expected some text, but it is empty'))

export const strings = z.array(z.string('expected an array of strings'), 'expected an array of strings')

export const flag = z.boolean(expecting('true or false'))

export const choice = (choices: readonly string[]): Field =>
  z.enum(choices, expecting(`one of ${choices.join(', ')}`, String))

export function whole(what: string, least: number, most = Number.MAX_SAFE_INTEGER): Field {
  const error = expecting(what)
  return z.int(error).check(z.gte(least, error), z.lte(most, error))
}

export const limit = whole('a positive safe integer', 1)

export const count = whole('a safe integer, 0 or more', 0)

const delayError = expecting('a finite number of milliseconds, 0 or more')
export const delay = z.number(delayError).check(z.gte(0, delayError))

export const passing = (what: string, test: (value: unknown) => boolean): Field =>
  z.custom(test, `expected ${what}`)

export const callable = passing('a function', (value) => typeof value === 'function')

export const withMethod = (name: string, what: string): Field =>
  passing(what, (value) => typeof (Object(value) as Record<string, unknown>)[name] === 'function')

export const listOf = (what: string, item: Field): Field => z.array(item, `expected ${what}`)

/** For an option that goes to the registry or to another feature, which checks it. */
export const passedOn = z.unknown()

export const processText = string.check(
  z.refine((value) => !value.includes('\0'), 'it holds a NUL character, which a process cannot be given'),
)

export const environment = z.pipe(
  z.transform((value: unknown) => (value === process.env ? { ...process.env } : value)),
  z.record(z.string(), z.optional(processText), 'expected an object of names and values').check(
    z.superRefine((variables, context) => {
      const bad = Object.keys(variables).find((name) => !/^[^=\0]+$/.test(name))
      if (bad !== undefined) context.addIssue(`${JSON.stringify(bad)} cannot be a variable's name`)
    }),
  ),
)
