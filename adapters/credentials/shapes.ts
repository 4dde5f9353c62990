// The text may be long and from anyone. To keep the time linear, each unbounded repeat here starts only where its own
// run starts, or is consumed by its match.
import { isCredentialName } from './names.js'

export const hidden = '[redacted]'

const urlPassword = /(?<=:\/\/[^\s:/"']{0,200}:)(?!\d+[?#,;]|\$[{(A-Z])[^\s/"']+(?=@)/g

const vendorKeys = [
  /(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|whsec_|dckr_pat_|pypi-AgE|ya29\.|hvs\.)[\w*-]{8,}/,
  /[spr]k[-_](?:ant|proj|live|test|or)[-_][\w*-]{8,}|[spr]k[-_](?=[\w-]{0,40}(?:\d{4}|[A-Z*]))[\w*-]{8,}/,
  /(?:npm|hf|gsk)_[A-Za-z\d]{30,}|AIza[\w-]{30,}|A[KS]IA[A-Z\d]{16}|eyJ[\w-]{8,}\.[\w.-]+/,
]

/** What is a credential wherever it stands. */
const unmistakable = [
  urlPassword,
  new RegExp(`(?<![\\w-])(?:${vendorKeys.map(({ source }) => source).join('|')})`, 'g'),
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,40}-----|$)/g,
  /(?<=hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  // A plain word after these is prose.
  /(?<=\b(?:[Bb]earer|BEARER|[Bb]asic) )(?![A-Z]?[a-z]{1,15}(?:-[a-z]{1,15})?\.?(?![\w.~+/=-]))[\w.~+/=-]{8,}/g,
]

/** A field of a connection string, a query or a list of headers. */
const secretField = /(?:^|[;?&, ])(password|pwd|sig|(?:[\w-]{0,20}(?:key|token|secret)))=([^\s;&,]{5,})/gi

export const credentialFields = (text: string): { field: string; value: string }[] =>
  [...text.matchAll(secretField)].map(([, field = '', value = '']) => ({ field, value }))

export const unmistakableIn = (text: string): string[] =>
  unmistakable.flatMap((shape) => text.match(shape) ?? [])

/** Whether a variable's value gives a credential away, whatever its name. */
export const carriesCredential = (value: string): boolean =>
  credentialFields(value).length > 0 || unmistakableIn(value).length > 0

/** A quoted or a bare word of a command. A reference such as `$TOKEN` gives nothing away. */
const word =
  /(?!\$[{(A-Za-z_])(?:(?<="(?:\w{1,50}:)?)[^\s"\\][^"\\]*|(?<='(?:\w{1,50}:)?)[^\s'][^']*|[^\s"'`\\&;|<>()]+)/
    .source

/** Flags such as `-u` and `-p` take a password only in some programs. */
const after = (programs: string, flag: string): RegExp =>
  new RegExp(`(\\b(?:${programs})(?= )[^\\n;&|]{0,400}? ${flag})${word}`, 'g')

/** The first group of each stays. */
const inCommands = [
  after('curl|https?|xh', `(?:-[a-zA-Z]{0,5}[uU]|-a|--(?:proxy-)?user)[ =]?["']?[^\\s:"']{0,200}:(?!//)`),
  after('mysql\\w{0,10}|mariadb', `-p["']?`),
  after('login|mongo\\w{0,10}', `-p ["']?`),
  after('redis-cli|valkey-cli', `-a ["']?`),
  new RegExp(`(\\bsshpass -p ?["']?)${word}`, 'g'),
  /((?:^|\s)(?:-u|--user|--auth)[ =]["']?(?!(?:root|node|nobody):)([A-Za-z][\w.@-]{0,100}):)(?!\2(?!\S)|[/$]|\d{1,5}(?!\S))[^\s"';&|]+/g,
  /(\bCookie: )(?=[\w.-]{1,100}=[^$])[^\n"']+/gi,
]

/** A name and what leads to its value: `NAME=`, `--name `, `"name": "` or `Name: Bearer `. */
const lead =
  /(?<![\w.-])([\w.-]+)(\\?["']? ?[:=] ?| +)(?:\\?["'])?(?:(?:Bearer|Basic|Token|Bot|ApiKey|Digest) )?/gi
const value = new RegExp(`(?![-=:{]|(?:true|false|null)\\b)${word}`, 'y')

/** Alone, these are everyday words too: `sort --key 2`, or a commit message that begins with `auth:`. */
const everyday = /^(?:-*(?:keys?|tokens|auth|jwt|bearer|cookies?)|pass|pat|pwd)$/
const aPlace = /(?:file|path|dir)$/i
const randomLooking = /^(?=[\w+/=-]{0,40}\d)(?=[\w+/=-]{0,40}[a-z])[\w+/=-]{8,}(?![\w+/=.-])/i

function leadsToSecret(name: string, separator: string, start: string): boolean {
  const spaced = separator.trim() === ''
  const isFlag = name.startsWith('-')
  if (spaced && !isFlag && !/_|Token$/.test(name)) return false
  if (name.startsWith('--no-') || aPlace.test(name) || !isCredentialName(name)) return false
  // A bare colon is also that of `credentials:edit` and `token.ts:12`.
  if (everyday.test(name) || (spaced && !isFlag) || separator === ':') return randomLooking.test(start)
  // After `token: ` or `password = `, a short plain word is prose or code.
  const isProse = /^[a-z]+$/i.test(name) && /^ ?[:=] $/.test(separator) && !/^authorization$/i.test(name)
  return !isProse || /^(?:\S{8}|[a-z]*\d)/i.test(start)
}

function hideNamedValues(text: string): string {
  let result = ''
  let done = 0
  for (const { 0: all, 1: name = '', 2: separator = '', index } of text.matchAll(lead)) {
    const start = index + all.length
    if (index < done || !leadsToSecret(name, separator, text.slice(start, start + 64))) continue
    value.lastIndex = start
    if (!value.test(text)) continue
    result += text.slice(done, start) + hidden
    done = value.lastIndex
  }
  return result + text.slice(done)
}

/** Hides whatever has the shape of a credential, or stands where one would. */
export function hideShapes(text: string): string {
  const rest = unmistakable.reduce((each, shape) => each.replace(shape, hidden), text)
  return inCommands.reduce((each, shape) => each.replace(shape, `$1${hidden}`), hideNamedValues(rest))
}
