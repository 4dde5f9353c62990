// The `outside_sandbox` of `bash`: one command runs unconfined, once a person has seen it and agreed.
import { resolve } from 'node:path'
import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import { clip } from '../../text/wording.js'

export const outsideSandboxArgument = z
  .string()
  .trim()
  .min(1, 'give the reason, for the user to read')
  .optional()
  .describe('Why this command must run outside the sandbox. The user is asked first.')

/** A person cannot be expected to check more. */
const longestQuestion = 1200
const longestReasonBytes = 300

interface Call {
  command: string
  /** Only if the model chose one. */
  folder: string | undefined
  reason: string
  env?: Record<string, string> | undefined
  takesInput: boolean
  persist?: boolean | undefined
}

/** It shows all that decides what will run. The model's words are quoted, so that none can pass for ours. */
export function questionAbout({ command, folder, reason, env = {}, takesInput, persist }: Call): string {
  const question = [
    'Run this command outside the sandbox, with all your rights?',
    quoted(command),
    ...Object.entries(env).map(([name, value]) => `With the variable ${quoted(`${name}=${value}`)}`),
    ...(takesInput ? ['The model can type anything into it while it runs.'] : []),
    ...(persist ? ['It will go on after this conversation has ended.'] : []),
    ...(folder === undefined ? [] : [`In the folder ${quoted(resolve(folder))}`]),
    `Reason: ${quoted(clip(reason, longestReasonBytes))}`,
  ].join('\n')
  if (question.length <= longestQuestion) return question
  throw new JobError(
    'invalid-argument',
    `nothing was run: the user would have to check over ${longestQuestion} characters; ` +
      'do all you can within the sandbox, and ask only for the short command that needs to leave it',
  )
}

/** As JSON, in which the characters that are invisible, or that turn text round, are escapes too. */
function quoted(text: string): string {
  return JSON.stringify(text).replace(
    /[\p{C}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`,
  )
}
