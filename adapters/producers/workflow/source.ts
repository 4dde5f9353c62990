import { format } from 'node:util'
import { Script } from 'node:vm'
import { JobError } from '../../../actors/index.js'
import { attempt } from '../../flow/attempt.js'

const filename = 'workflow'

export const remedy = 'write the body of an async function in plain JavaScript, with no import'

/** A program that calls the statements as an async function, and keeps their line numbers. */
export const programOf = (body: string): string => `(async () => { 'use strict'; ${body}\n})()`

export const parses = (body: string): boolean => Boolean(attempt(() => new Script(programOf(body))))

/** Whether what follows `code` is at the top level: in no block, string or comment. The block closes on the same line. */
export const endsAtTopLevel = (code: string): boolean => parses(`{${code}}`)

export function compile(program: string): Script {
  try {
    return new Script(program, { filename })
  } catch (cause) {
    throw new JobError('invalid-job', `workflow script does not parse: ${explain(cause)}; ${remedy}`, {
      cause,
    })
  }
}

/** An error's message, with the line of the script that it came from. */
export function explain(error: unknown): string {
  // The script's errors belong to another realm, so `instanceof` does not know them.
  const { message = format('%s', error), stack, code } = Object(error) as Partial<NodeJS.ErrnoException>
  if (code === 'ERR_VM_DYNAMIC_IMPORT_CALLBACK_MISSING') return 'a script cannot import; ask an agent instead'
  const line = new RegExp(`(?:^|[ (])${filename}:(\\d+)`).exec(String(stack))?.[1]
  return line ? `${message} (line ${line})` : message
}
