// The kernel tells nobody of a denial. So an error in the output suggests a path, and the layout says whether it is refused.
import { existsSync, statSync } from 'node:fs'
import { isAbsolute, join, resolve } from 'node:path'
import { attempt } from '../flow/attempt.js'
import type { Layout } from './layout.js'
import { realPath } from './paths.js'
import { describeRefusal, staleFiles, unsavedSetting } from './wording.js'

const failedWrite = /read-only file system|resource busy|operation not permitted|\b(?:EROFS|EBUSY|EPERM)\b/i
/** Linux has its own word for what a mount refuses, but Node's recursive `mkdir` reports it as ENOENT. */
const refusedByMount = /read-only file system|\bEROFS\b|\bENOENT\b.*, mkdir '/i
const failedRead =
  /no such file|permission denied|not permitted|connection refused|connect to|\bE(?:NOENT|ACCES|PERM|CONNREFUSED)\b/i
const failedConnection =
  /network is unreachable|could(?: not|n't) (?:resolve|connect)|failed to connect|name resolution|connection refused|\b(?:EAI_AGAIN|ENETUNREACH|ENOTFOUND|ECONNREFUSED)\b/i
const failedAgent =
  /agent socket|(?:connecting|connection) to (?:your authentication )?agent|No private key found/
const failedLogin = /Permission denied \(publickey/
/** Git may go on after these, and even exit with 0. */
const failedInGit =
  /^(?:error|warning|fatal): (?:unable to (?:unlink|create file)|could not write config file|cannot create directory)/

/** In quotes, absolute, or bare before the system's words for an error. */
const pathInError =
  /['"`‘]([^'"`’]+)['"`’]|(?<![\w.])(\/[^\s'"`:,)]*[^\s'"`:,).])|([^\s'"`’:]+)(?=: [A-Z][a-z])/g
const mostLines = 200
const longestLine = 2000

/** A path that the sandbox refuses, and the line of output that names it. */
interface Refused {
  path: string
  line: string
}

/** What git is known to have left unwritten, whatever the command printed. */
interface Unwritten {
  files: string[]
  config: string | undefined
}

export function explainDenial(
  layout: Layout,
  cwd: string,
  output: string,
  failed: boolean,
  unwritten: Unwritten,
): string | undefined {
  // Many programs try a socket such as D-Bus's, and do well without it.
  const refused = refusedPaths(layout, cwd, output).filter(
    ({ path }) => failed || layout.reasonFor(path) !== 'socket',
  )
  const { files, config } = withPrinted(unwritten, refused)
  const path =
    files[0] ??
    config ??
    refused[0]?.path ??
    impliedPath(layout, output) ??
    refusedRemote(layout, cwd, output)
  const foreign = /Bad owner or permissions on (\/.*\S)/.exec(output)?.[1]
  if (foreign && process.getuid!() !== 0 && attempt(() => statSync(foreign).uid) === 0)
    return `the sandbox cannot show that root owns ${foreign}, so ssh refuses it; \`ssh -F ~/.ssh/config\` or \`-F none\` skips that file`
  if (path) {
    const refusal = describeRefusal(path, layout.reasonFor(path), layout.ruledPathFor(path))
    // One command can fail on both git's configuration and files of the work tree, and each has its own remedy.
    return [refusal, files.length > 0 && staleFiles(files), config && unsavedSetting]
      .filter(Boolean)
      .join('. ')
  }
  const lacksNetwork = failed && !layout.policy.network && failedConnection.test(output)
  return lacksNetwork
    ? 'the sandbox has the network turned off; the user can leave out --no-network'
    : undefined
}

/** A merge that stops changes nothing in the index, so only its errors tell of it. */
function withPrinted({ files, config }: Unwritten, refused: Refused[]): Unwritten {
  const ofGit = refused.filter(({ line }) => failedInGit.test(line))
  const isSetting = ({ line }: Refused) => line.includes('could not write config file')
  const printed = ofGit.filter((each) => !isSetting(each)).map(({ path }) => path)
  return { files: [...new Set([...printed, ...files])], config: config ?? ofGit.find(isSetting)?.path }
}

function refusedPaths(layout: Layout, cwd: string, output: string): Refused[] {
  const lines = output.split(/[\r\n]+/).map((line) => line.slice(0, longestLine))
  const fixed = new Set(layout.rules().map(([path]) => path))
  const errors = [...lines.entries()].filter(([, line]) => failedWrite.test(line) || failedRead.test(line))
  return errors.slice(-mostLines).flatMap(([index, line]) => {
    const isRefused = (path: string): boolean => {
      if (layout.accessTo(path) === 'none' && existsSync(path)) return true
      if (/busy/i.test(line)) return fixed.has(path)
      const refusal = process.platform === 'linux' ? refusedByMount : failedWrite
      return refusal.test(line) && !layout.canWrite(path)
    }
    // Cargo and uv name the path first, and the cause below it.
    const text = /\(os error \d+\)/.test(line)
      ? lines.slice(Math.max(0, index - 2), index + 1).join(' ')
      : line
    // Git's paths start from the top of its tree.
    const from = (failedInGit.test(line) && layout.policy.repository?.tree) || cwd
    const path = pathsIn(text)
      .map((each) => realPath(resolve(from, each)))
      .findLast(isRefused)
    return path ? { path, line } : []
  })
}

function pathsIn(line: string): string[] {
  // The first word of `/bin/sh: file: error` is the program.
  const found = [...line.replace(/^\S+: (?=.*: )/, '').matchAll(pathInError)]
  const paths = found.map(([, quoted, absolute, bare]) => (quoted ?? absolute ?? bare)!)
  return paths.some(isAbsolute) ? paths.filter(isAbsolute) : paths
}

/** ssh and gpg do not say which file they could not reach. */
function impliedPath(layout: Layout, output: string): string | undefined {
  const { home, credentials } = layout.policy
  const { SSH_AUTH_SOCK: agent, GNUPGHOME: gpg = join(home, '.gnupg') } = process.env
  const keys = credentials.filter((path) => path.includes('/.ssh/'))
  return [
    ...(agent && (failedAgent.test(output) || failedLogin.test(output)) ? [agent] : []),
    ...(failedAgent.test(output) || failedLogin.test(output) ? keys : []),
    ...(/gpg failed to sign|gpg: .*No secret key/.test(output) ? [gpg] : []),
  ]
    .map((path) => realPath(resolve(path)))
    .find((path) => existsSync(path) && layout.accessTo(path) === 'none')
}

/** A push to a repository on this machine does not say why it could not write there. */
function refusedRemote(layout: Layout, cwd: string, output: string): string | undefined {
  if (!output.includes('unable to create temporary object directory')) return undefined
  const remote = /failed to push some refs to '(?:file:\/\/)?(.+)'/.exec(output)?.[1]
  const path = remote && realPath(resolve(layout.policy.repository?.tree ?? cwd, remote))
  return path && existsSync(path) && !layout.canWrite(path) ? path : undefined
}
