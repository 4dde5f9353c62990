import { attempt } from '../../flow/attempt.js'

interface Span {
  text: string
  /** It has its lines to itself, or is an object with which the answer ends. */
  standsApart: boolean
}

const mostCandidates = 100

/**
 * The JSON in a model's answer, which may be fenced or have words and code round it. It is the likeliest value that
 * `parse` takes. If it takes none, this throws what it said of the likeliest.
 */
export function jsonIn<Value>(answer: string, parse: (value: unknown) => Value): Value {
  const objections: unknown[] = []
  for (const value of valuesIn(answer)) {
    try {
      return parse(value)
    } catch (objection) {
      objections.push(objection)
    }
  }
  throw objections[0] ?? new Error('the answer holds no JSON')
}

/** What stands apart, the last first. Only if nothing does, what is within sentences, where `[1]` is rarely meant. */
function valuesIn(answer: string): unknown[] {
  const spans = bracketedIn(answer).reverse()
  const fenced = answer.split('```').filter((_part, index) => index % 2 === 1)
  const apart = parsed([
    answer,
    ...spans.filter((span) => span.standsApart).map(({ text }) => text),
    ...fenced.map((part) => part.replace(/^json/i, '')).reverse(),
  ])
  return apart.length > 0 ? apart : parsed(spans.map(({ text }) => text).sort((a, b) => b.length - a.length))
}

function parsed(texts: string[]): unknown[] {
  const values = texts.slice(0, mostCandidates).map((text) => attempt((): unknown => JSON.parse(text)))
  return values.filter((value) => value !== undefined)
}

/** The outermost brackets that open as JSON does, unlike those of `string[]` or `catch (e) {}`. */
function bracketedIn(answer: string): Span[] {
  const opening = /\{(?=\s*")|(?<!\w)\[(?=\s*(?:[-\d"[{]|true|false|null))|^[[{](?=[\]}]\s*$)/gm
  const spans: Span[] = []
  for (
    let start, unclosed = 0;
    unclosed < mostCandidates && (start = opening.exec(answer)?.index) !== undefined;
  ) {
    const end = endOfBrackets(answer, start)
    if (end !== undefined) {
      spans.push({ text: answer.slice(start, end), standsApart: standsApart(answer, start, end) })
      opening.lastIndex = end
      continue
    }
    // Words such as "[0, n)." end with their line. JSON that was cut off goes on, and holds only fragments.
    opening.lastIndex = answer.indexOf('\n', start)
    if (opening.lastIndex === -1 || /[,[{]$/.test(answer.slice(start, opening.lastIndex).trimEnd())) break
    unclosed++
  }
  return spans
}

function endOfBrackets(text: string, start: number): number | undefined {
  const token = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|(?<open>[[{])|(?<close>[\]}])/g
  token.lastIndex = start
  for (let depth = 0, found; (found = token.exec(text)?.groups);) {
    depth += found.open ? 1 : found.close ? -1 : 0
    if (depth === 0) return token.lastIndex
  }
  return undefined
}

function standsApart(answer: string, start: number, end: number): boolean {
  const after = answer.slice(end, end + 100)
  if (answer[start] === '{' && /^[\s.`]{0,99}$/.test(after)) return true
  return (answer[start - 1] ?? '\n') === '\n' && /^[ \t\r]*(\n|$)/.test(after)
}
