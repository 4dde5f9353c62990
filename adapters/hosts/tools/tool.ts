import * as z from 'zod'
import { JobError } from '../../../actors/index.js'
import { bytesOf, clip } from '../../text/wording.js'
import { withEither } from '../../flow/with-either.js'
import { asMeant } from './as-meant.js'

const longestErrorBytes = 1000

const nobodyToAsk =
  'nothing was run: a command leaves the sandbox only if the user agrees, and there is nobody to ask here; ' +
  'give the user the command to run'

/** What a call of any tool resolves to. */
export interface Answer {
  /** The answer as the model should get it. The other fields are for your program. */
  text: string
}

/** The options of a tool's `execute`. */
export interface CallOptions {
  /** Aborts the call, which then rejects. The model gets any output or notice that the call would have given later. */
  abortSignal?: AbortSignal | undefined
  /** A person has read this call's `question`, and said yes. Without this, a call that has one is refused. */
  personAgreed?: boolean | undefined
}

/** A tool in the shape that the Vercel AI SDK takes. Other frameworks need `jsonSchema` and `execute`. */
export interface JobTool<Input = unknown, Value extends Answer = Answer> {
  /** What the model is told about the tool. */
  readonly description: string
  /** `reads` changes no job, `controls` acts on one, `runs` starts any command, and `delegates` starts an agent. */
  readonly effect: 'reads' | 'controls' | 'runs' | 'delegates'
  /** Its arguments, as a zod schema. */
  readonly inputSchema: z.ZodType<Input>
  /** Its arguments, as JSON Schema. */
  readonly jsonSchema: { type: 'object'; [keyword: string]: unknown }
  /** Checks the input and runs the call. If it rejects, give the model the message, which says what to correct. */
  execute(this: void, input: Input, options?: CallOptions): Promise<Value>
  /** The call of another tool that this call repeats, and whose permission it needs. It throws if there is none. */
  standsFor?(this: void, input: Input): { name: string; input: unknown }
  /** What a person must agree to before this call may run, if anything. It throws for input that `execute` would refuse. */
  question?(this: void, input: Input): string | undefined
  /** Tells the AI SDK to give the model only the answer's `text`. */
  toModelOutput(this: void, call: { output: Answer }): { type: 'text'; value: string }
}

interface Definition<Shape extends z.ZodRawShape, Value> {
  description: string
  effect: JobTool['effect']
  shape: Shape
  standsFor?: JobTool<z.output<z.ZodObject<Shape>>>['standsFor']
  question?: JobTool<z.output<z.ZodObject<Shape>>>['question']
  call(this: void, input: z.output<z.ZodObject<Shape>>, signal: AbortSignal): Value | Promise<Value>
}

/** `closed` aborts the calls in progress, and refuses later ones. */
export function defineTool<Shape extends z.ZodRawShape, Value extends Answer>(
  closed: AbortSignal | undefined,
  { description, effect, shape, standsFor, question, call }: Definition<Shape, Value>,
): JobTool<z.output<z.ZodObject<Shape>>, Value> {
  const object = z.strictObject(shape)
  const { $schema: _dialect, ...schema } = z.toJSONSchema(object, { override: dropDefaults })
  const inputSchema = z.preprocess(
    (input, { issues }) =>
      asMeant(input, schema, (name, message) =>
        issues.push({ code: 'custom', path: [name], message, input }),
      ),
    object,
  )
  const usage = `The arguments are: ${Object.keys(shape).join(', ') || 'none'}. Correct the call and try again.`
  const parse = (input: unknown) => {
    const parsed = inputSchema.safeParse(input)
    if (parsed.success) return parsed.data
    throw new JobError('invalid-argument', `${explain(parsed.error)}. ${usage}`)
  }

  return {
    description,
    effect,
    ...(standsFor && { standsFor }),
    ...(question && { question: (input) => question(parse(input)) }),
    inputSchema,
    jsonSchema: { ...schema, type: 'object' },
    async execute(input, options) {
      try {
        const parsed = parse(input)
        if (question?.(parsed) && options?.personAgreed !== true)
          throw new JobError('unsupported', nobodyToAsk)
        return await withEither(closed, options?.abortSignal, async (signal) => call(parsed, signal))
      } catch (error) {
        throw error === options?.abortSignal?.reason ? error : bounded(error)
      }
    },
    toModelOutput: ({ output }) => ({ type: 'text', value: output.text }),
  }
}

function explain({ issues }: z.ZodError): string {
  const lines = issues.map(({ path, message }) => `${path.join('.') || 'arguments'}: ${clip(message, 200)}`)
  return `invalid ${lines.slice(0, 5).join('; ')}`
}

/** An error may quote a huge argument. Its middle goes, because its end says what to do next. */
function bounded(error: unknown): unknown {
  if (!(error instanceof Error) || bytesOf(error.message) <= longestErrorBytes) return error
  const end = Array.from(error.message.slice(-400)).slice(-160).join('')
  const message = clip(error.message, longestErrorBytes - bytesOf(end)) + end
  const options = { cause: error }
  return error instanceof JobError ? new JobError(error.code, message, options) : new Error(message, options)
}

/** Zod states the safe-integer range on every integer, which tells a model nothing. */
function dropDefaults({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum
}
