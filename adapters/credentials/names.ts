// Each pattern reads a name as its words in capitals, with one space between them: `npmAuthToken` is `NPM AUTH TOKEN`.
const anyOf = (...patterns: RegExp[]): RegExp =>
  new RegExp(patterns.map(({ source }) => source).join('|'), 'g')

/** Words and phrases that only resemble those of a credential. */
const lookalikes = anyOf(
  /\b(?:MON|DON|TUR|HOC|JOC|WHIS|MIC|LAC|HOT|TURN|VAL|SAN|SMO)KEY/,
  /\b(?:PUB|PUBLIC|PUBLISHABLE|SORT|PARTITION|FOREIGN|IDEMPOTENCY) ?KEYS?\b|\bKEY VAULT /,
  /TOKENI[SZ]\w*|TIKTOKEN|SECRETAR\w*|PASSWORDLESS|\bSECRETS? ?MANAGER\b/,
  /\b(?:BY|COM|ASK ?|SUR|OVER|UNDER|MULTI ?|FIRST |SECOND |SINGLE |TWO |PROXY (?=PASS$))PASS\b/,
  /\bPASS (?:THROUGH|THRU|ENV|RATE|ARGS|WITH)\b|^(?:OLD|INIT )?PWD$/,
)

/** Words run together, as in `PGPASSWORD` and `ACCESSKEYID`, so most of these need not begin a word. */
const credentialWords = anyOf(
  /SECRET|TOKEN|PASSW(?:OR)?D|PASSPHRASE|PASSCODE|CREDENTIAL|MNEMONIC/,
  /KEY(?:S|ID|DATA|PAIR|FILE|STORE|TAB|JSON|PEM|HEX|B|BASE(?= 64)|VALUE|STRING|CONTENTS?|PHRASE)?\b/,
  /[A-Z]KEY|KEYRING(?:$| B(?:ASE)? 64)|(?:PASS|PWD)\b|\b(?:PATS?|PW|PSW|PSK|CREDS?)\b/,
  /\b(?:JWT|BEARER|COOKIES?|AUTHORIZATION|SEED PHRASE)$|^(?:BW|OP) SESSION\b/,
)

/** `AUTH` is a credential where it is the subject, as in `COMPOSER_AUTH`, and not in `AUTH_DOMAIN` or `SKIP_AUTH`. */
const auth = /\b(?:BASIC)?AUTH(?: (?:CONFIG|HEADER|IDENT|JSON|STRING|B(?:ASE)? 64))?$/
const switches = /\b(?:SKIP|NO|USE|ALWAYS|BYPASS|ENABLE|DISABLE|REQUIRE|MOCK)\b/

/** Names of a setting about credentials, or about the tokens of a language model. */
const settings = anyOf(
  /\b(?:LIMIT|COUNT|BUDGET|LENGTH|SIZE|BITS|TTL|TIMEOUT|LIFETIME|EXPIRY|EXPIRATION|EXPIRES(?: IN| AT)?)$/,
  /\b(?:(?:TTL|TIMEOUT) MS|SECONDS|MINUTES|HOURS|DAYS|ENABLED|DISABLED|REQUIRED|TYPE|ALGORITHM|PREFIX|NAME)$/,
  /\b(?:SECRETS BACKEND|CREDENTIAL HELPER|STDIN|TOKEN (?:URL|URI|ENDPOINT|ISSUER|AUDIENCE)|STORE DIR)$/,
  /\b(?:MAX|MIN|NUM|N|TOTAL|INPUT|OUTPUT|CONTEXT|THINKING|BUDGET) (?:\w+ ){0,3}TOKENS\b|\bTOKENS PER\b/,
)

/** Whether a variable, a flag, a header or a field is named as a credential is. */
export function isCredentialName(name: string): boolean {
  const words = name
    .replace(/(?<=[a-z])(?=[A-Z][a-z])/g, ' ')
    .toUpperCase()
    .match(/[A-Z]+|\d+/g)
    ?.join(' ')
  if (!words || words.search(settings) >= 0) return false
  const rest = words.replace(lookalikes, '_')
  return rest.search(credentialWords) >= 0 || (auth.test(rest) && !switches.test(rest))
}

/** Whether a value only turns something on or off, whatever its name says. */
export const isSwitch = (value: string): boolean => /^(?:true|false)$/i.test(value)

export const isGitSetting = (name: string): boolean => /^GIT_CONFIG_(?:COUNT|KEY_\d+|VALUE_\d+)$/.test(name)

/** Whether the variable gives the address of a proxy or a package index. */
export const isAddressName = (name: string): boolean => /(?:^|_)(?:proxy|index_url|registry)$/i.test(name)

export const isPlaceName = (name: string): boolean => /^(?:PATH|HOME|PWD|TMPDIR)$/i.test(name)
