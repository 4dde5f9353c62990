// Models write a script as a chat message or as a module. V8 says which reading parses, so no string is ever rewritten.
import { JobError } from '../../../actors/index.js'
import { compile, endsAtTopLevel, parses, programOf } from './source.js'

const fencedInline = /^(`{3,}|`)(?:[\w-]*[ \t]*\r?\n|(?:js|javascript) )?([^]*)\1$/
const fencedBlock = /(?<!`)(`{3,}|~{3,})[ \t]*([\w-]*)[^\n`]*\n([^]*?)(?:\1[ \t]*(?=\r?\n|$)|$)/g
const scriptLanguage = /^(|[cm]?js|javascript|node|ts|typescript)$/i

const ownName = '(?:agent|parallel|pipeline|phase|log|args)'
const moduleSyntax = new RegExp(
  [
    String.raw`\bexport\s+default\b\s*(?=(?:async\s+)?function\s+(?<declared>[\w$]+))`,
    String.raw`\bexport\s+(?<assigned>default)\b`,
    String.raw`\bexport\s+(?=(?:const|let|var|class|function|async)\b)`,
    String.raw`\bexport\s*\{(?<listed>[\w$\s,]*)\}`,
    String.raw`\bimport\s*\{\s*(?:${ownName}\b[\s,]*)+\}\s*from\s*['"][^'"\n]*['"]`,
  ].join('|'),
  'g',
)

/** The script as the body of a function, in which `module.exports` takes its default export. Throws if it is none. */
export function bodyOf(script: string): string {
  const body = withoutModuleSyntax(codeIn(script))
  if (parses(body)) return body
  // An anonymous function or an object is an expression, but no statement.
  const exported = `module.exports = ${body}`
  if (parses(exported)) return exported
  compile(programOf(body))
  return body
}

function codeIn(script: string): string {
  const inline = fencedInline.exec(script.trim())?.[2]
  if (inline !== undefined && !/^\s*```/m.test(inline)) return inline
  // Three backticks parse as two templates. An @ parses only in a string or a comment.
  if (parses(withoutModuleSyntax(script.replaceAll('```', '@')))) return script

  const blocks = [...script.matchAll(fencedBlock)]
    .filter(([, , language]) => scriptLanguage.test(language!))
    .map(([, , , code]) => code!)
  if (blocks.length <= 1) return blocks[0] ?? script
  const delegating = blocks.filter((code) => /\bagent\(/.test(code))
  if (delegating.length === 1) return delegating[0]!
  const why = `it has ${blocks.length} code blocks; give the script alone`
  throw new JobError('invalid-job', `workflow script does not parse: ${why}`)
}

function withoutModuleSyntax(code: string): string {
  const text = code.replace(/^\s*#!.*/, '')
  if (parses(text)) return text
  let body = ''
  let copied = 0
  for (const { 0: syntax, index, groups } of text.matchAll(moduleSyntax)) {
    const before = body + text.slice(copied, index)
    if (!endsAtTopLevel(before)) continue
    const name = groups!['declared'] ?? /([\w$]+)\s+as\s+default/.exec(groups!['listed'] ?? '')?.[1]
    const replacement = groups!['assigned'] ? 'module.exports =' : name ? `module.exports = ${name};` : ''
    body = `${before};${replacement}${syntax.replace(/[^\n]/g, '')}`
    copied = index + syntax.length
  }
  return body + text.slice(copied)
}
