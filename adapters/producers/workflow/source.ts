import { format } from 'node:util'
import { Script } from 'node:vm'
import { JobError } from '../../../actors/index.js'

const filename = 'workflow'

const remedy =
  'write the body of an async function in plain JavaScript, with no import, export or prose round it: ' +
  'read the input from args, and end with return'

const markdownFence = /^\s*(`{3,})[\w-]*[ \t]*\r?\n([^]*)\1\s*$/

/** The script without a Markdown fence round it. Throws unless that is the body of an async function. */
export function bodyOf(script: string): string {
  const body = markdownFence.exec(script)?.[2] ?? script
  compile(programOf(body))
  // Any other fence would parse as template strings. An @ parses only within a string or a comment.
  compile(programOf(body.replaceAll(/^[ \t]*```/gm, '@')))
  return body
}

/** A program that calls the statements as an async function, and keeps their line numbers. */
export const programOf = (body: string): string => `(async () => { 'use strict'; ${body}\n})()`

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
