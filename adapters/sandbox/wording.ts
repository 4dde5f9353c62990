import type { Reason } from './layout.js'
import type { SandboxOptions } from './options.js'

/** For the description of a tool. */
export function describeSandbox({ mode, writable = [], network = true }: SandboxOptions): string {
  const places = [...(mode === 'read-only' ? [] : ["the workspace's repository"]), ...writable, '/tmp']
  return (
    `Commands run in a sandbox${network ? '' : ' with no network'}: they write only in ${places.join(', ')} and ` +
    "caches, and cannot read credential files or change git's config and hooks or agents' settings."
  )
}

/** Whether a job's `detail` tells of something that the sandbox refused. */
export const wasDenied = (detail: string | undefined): boolean => /(?:^|; )the sandbox /.test(detail ?? '')

export function describeRefusal(path: string, reason: Reason): string {
  const allow = (flag: string) => `the user can allow it with ${flag}`
  return {
    // A folder that is writable, but holds something guarded.
    writable: `the sandbox keeps ${path} from being moved or removed`,
    outside: `the sandbox does not allow writing to ${path}; ${allow('--writable')}`,
    'read-only': `the sandbox keeps ${path} read-only, as the user asked with --read-only`,
    git: `the sandbox guards ${path}, which decides what git runs; ${allow('--writable')}`,
    settings: `the sandbox guards ${path}, as a coding agent's settings; ${allow('--writable')}`,
    'own-code': `the sandbox guards ${path}, which xstate-jobs runs from; the user can install that elsewhere`,
    hidden: `the sandbox hides ${path}, which is private to the user or to xstate-jobs`,
    credentials: `the sandbox hides ${path}, which holds credentials; ${allow('--readable')}`,
    socket: `the sandbox hides ${path}, which leads to a program outside it; ${allow('--writable')}`,
  }[reason]
}

/** What git has left undone, after it could not write these files. */
export function halfDone(paths: string[], reason: Reason): string {
  if (reason === 'git') {
    return (
      '. Git did not save the setting, though a push or a rename has happened. To finish, repeat the command outside ' +
      'the sandbox, or after a rename run `git config --rename-section branch.OLD branch.NEW` there'
    )
  }
  const named = paths.slice(0, 5).join(', ') + (paths.length > 5 ? ' and more' : '')
  return (
    `. Git could not update ${named}, so a commit now could undo the branch's change. To finish, run \`git restore\` ` +
    'on each outside the sandbox, or delete one that the branch does not have'
  )
}
