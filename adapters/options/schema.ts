// How every adapter checks what a program gives it. A refusal names the option and says what was expected.
import * as z from 'zod/mini'
import { JobError, type JobErrorCode } from '../../actors/index.js'

export type Field = z.ZodMiniType

export interface Schema<Options> {
  readonly shape: Record<keyof Options, Field>
  /** Refuses a bad value, and an unknown name: an option that is misspelt would otherwise be no option at all. */
  check(this: void, options: Options, name?: string): void
  /** These options, from among those of a feature that has more. */
  pick(this: void, wider: Options): Options
}

/** The compiler asks for a field for each option. A bad value of one in `ofTheJob` is an `invalid-job`. */
export function schemaOf<Options extends object>(
  shape: Record<keyof Options, Field>,
  ofTheJob: readonly PropertyKey[] = [],
): Schema<Options> {
  const strict = z.strictObject(shape as Record<string, Field>, 'expected an object')
  return {
    shape,
    check(options, name) {
      const issues = strict.safeParse(options).error?.issues ?? []
      for (const issue of issues) {
        if (issue.code === 'unrecognized_keys' && issue.path.length === 0)
          throw unknown('option', issue.keys, Object.keys(shape))
      }
      const [first] = issues
      if (first) throw refusal(name, first, ofTheJob.includes(first.path[0]!) ? 'invalid-job' : undefined)
    },
    pick: (wider) => Object.fromEntries(Object.entries(wider).filter(([name]) => name in shape)) as Options,
  }
}

/** For a value that is not among an object of options. */
export function check(name: string, field: Field, value: unknown): void {
  const [issue] = field.safeParse(value).error?.issues ?? []
  if (issue) throw refusal(name, issue)
}

export function optional<Name extends string>(shape: Record<Name, Field>): Record<Name, Field> {
  const entries = Object.entries<Field>(shape).map(([name, field]) => [name, z.optional(field)])
  return Object.fromEntries(entries) as Record<Name, Field>
}

export function invalid(what: string, expected: string): JobError {
  return new JobError('invalid-argument', `invalid ${what}: expected ${expected}`)
}

export function unknown(what: string, names: string[], known: string[]): JobError {
  return new JobError(
    'invalid-argument',
    `unknown ${what}: ${names.join(', ')}; expected ${known.join(', ')}`,
  )
}

function refusal(name: string | undefined, issue: z.core.$ZodIssue, code: JobErrorCode = 'invalid-argument') {
  const path = [name, ...issue.path].filter((step) => typeof step === 'string')
  return new JobError(code, `invalid ${path.join('.') || 'options'}: ${issue.message}`)
}
