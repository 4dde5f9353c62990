import { fileURLToPath } from 'node:url'

const deepestStack = 30

/** A stack, and the origin of the callback in which it was taken. Stacks are formatted only when they are read. */
export class Origin {
  static readonly unknown = new Origin(undefined, 0)
  readonly #taken: { stack?: unknown } = {}
  #frames: string[] | undefined

  constructor(
    readonly parent?: Origin,
    depth = deepestStack,
  ) {
    const { stackTraceLimit } = Error
    Error.stackTraceLimit = depth
    Error.captureStackTrace(this.#taken)
    Error.stackTraceLimit = stackTraceLimit
  }

  /** The nearest line of the author's code or, failing that, of a package. */
  get place(): string | undefined {
    return this.#path.find(isAuthors) ?? this.#path.find((frame) => !isNodes(frame))
  }

  /** Whether such code stands between the author's and this point. */
  isWithin(code: RegExp): boolean {
    return this.#path.some((frame) => code.test(frame))
  }

  /** The nearest frame, apart from those of `plumbing`. */
  callerOf(plumbing: RegExp): string {
    return this.#path.find((frame) => !plumbing.test(frame)) ?? ''
  }

  /** From here outwards, up to the first frame of the author's. */
  get #path(): string[] {
    if (this.#frames) return this.#frames
    const frames: string[] = []
    for (let origin = this as Origin | undefined; origin; origin = origin.parent) {
      const more = origin.#frames ?? framesIn(origin.#taken.stack)
      const authors = more.findIndex(isAuthors)
      frames.push(...(authors < 0 ? more : more.slice(0, authors + 1)))
      if (authors >= 0 || origin.#frames) break
    }
    return (this.#frames = [...new Set(frames)])
  }
}

const isNodes = (frame: string): boolean => frame.startsWith('node:')
const isAuthors = (frame: string): boolean => !isNodes(frame) && !frame.includes('node_modules')

function framesIn(stack: unknown): string[] {
  const kit = fileURLToPath(new URL('..', import.meta.url))
  return [...String(stack).matchAll(/^ +at (?:async )?(?:.*? \()?(.+:\d+:\d+)\)?$/gm)]
    .map(([, frame]) => (frame!.startsWith('file:///') ? decodeURI(frame!.slice('file://'.length)) : frame!))
    .filter((frame) => !frame.startsWith(kit) && !frame.includes('async_hooks'))
}
