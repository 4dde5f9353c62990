import { format } from 'node:util'
import { Script } from 'node:vm'
import { JobError } from '../../../actors/index.js'

const filename = 'workflow'

export const remedy = 'write the body of an async function in plain JavaScript, with no import or export'

const fenced = /^(`{3,}|`)(?:[\w-]*[ \t]*\r?\n|(?:js|javascript) )?([^]*)\1$/
const leadingExport = /^(\s*)export (?=const |let |function |async function )/

/** The script as a program that calls it. Models fence it, begin with `export const meta`, or give one expression. */
export function sourceOf(script: string): string {
  const body = (fenced.exec(script.trim())?.[2] ?? script).replace(leadingExport, '$1')
  const program = (statements: string) => `(async () => { 'use strict'; ${statements}\n})()`
  const asExpression = program(`return (${body.trimEnd().replace(/;$/, '')}\n)`)
  try {
    compile(asExpression)
    return asExpression
  } catch {
    return program(body)
  }
}

export function compile(source: string): Script {
  try {
    return new Script(source, { filename })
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
