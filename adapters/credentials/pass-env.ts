import * as z from 'zod/mini'
import { strings } from '../options/fields.js'
import { redact } from './withhold.js'

/** A list of variables to pass on. An entry that could pass nothing is refused. */
export const passEnvField = strings.check(
  z.superRefine((entries, context) => {
    for (const entry of entries) {
      const [name = '', value] = entry.split('=')
      if (value !== undefined) {
        context.addIssue(
          `expected a name, but ${name} comes with a value; set it in the environment, and give ${name}`,
        )
      } else if (/[\s,$?[\]^|]/.test(name)) {
        context.addIssue(
          `expected one name such as NPM_TOKEN or one pattern such as AWS_*, got "${redact(name)}"`,
        )
      }
    }
  }),
)
