import type { SandboxOptions } from './options.js'
import type { Policy } from './policy.js'

const temporary = process.platform === 'darwin' ? '$TMPDIR' : '/tmp'

/** For the description of a tool. */
export function describeSandbox({ mode, writable = [], network = true }: SandboxOptions): string {
  const places = [...(mode === 'read-only' ? [] : ['the workspace']), ...writable, `a private ${temporary}`]
  return (
    `Commands run in a sandbox${network ? '' : ' with no network'}, and write only in ${places.join(', ')} ` +
    '(persist gets an empty one). They cannot see or signal one another: use job_kill.'
  )
}

/** As a program prints it, which is worth a word even if the command went on and exited with 0. */
const refusedWrite =
  process.platform === 'darwin'
    ? /: Operation not permitted/
    : /: (?:Read-only file system|Device or resource busy)/
const failedWrite = /read-only file system|resource busy|\b(?:EROFS|EBUSY)\b|readonly database/i
const failedConnection =
  /network is unreachable|could(?: not|n't) (?:resolve|connect)|failed to connect|name resolution|connection refused|\b(?:EAI_AGAIN|ENETUNREACH|ENOTFOUND|ECONNREFUSED)\b/i
const missing = /no such file|ENOENT|cannot connect|connection refused|permission denied|EACCES/i

/** The kernel tells nobody of a denial, so it is known only by what the command printed. */
export function explainDenial(policy: Policy, output: string, failed: boolean): string | undefined {
  const { writable, hidden, shared, network } = policy
  const likely = (rule: string) => `probably denied by the sandbox, which ${rule}`
  if (refusedWrite.test(output) || (failed && failedWrite.test(output))) {
    const guarded =
      writable.length > 0
        ? ", and not to git's hooks and configuration, agents' settings or xstate-jobs itself"
        : ''
    const places = [...writable, temporary].join(', ')
    return likely(`allows writes only in ${places}${guarded}; the user can add a folder with --writable`)
  }
  if (!failed) return undefined
  if (!network && failedConnection.test(output)) return likely('has the network turned off')
  const elsewhere = (line: string) =>
    [policy.workspace, ...writable].reduce((rest, own) => rest.replaceAll(`${own}/`, ''), line)
  const lines = output
    .split('\n')
    .filter((line) => missing.test(line))
    .map(elsewhere)
  const cover = [...hidden, '/run', ...shared].find((path) => lines.some((line) => line.includes(path)))
  return cover && `the sandbox hides what the machine has in ${cover}`
}
