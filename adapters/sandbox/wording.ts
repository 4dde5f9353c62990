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

/** `guarded` is the path whose rule refuses this one. Opening only a file in it would not let git replace that file. */
export function describeRefusal(path: string, reason: Reason, guarded = path): string {
  const allow = (flag: string) => `the user can allow it with ${flag}`
  return {
    // A folder that is writable, but holds something guarded.
    writable: `the sandbox keeps ${path} from being moved or removed`,
    outside: `the sandbox does not allow writing to ${path}; ${allow('--writable')}`,
    'read-only': `the sandbox keeps ${path} read-only, as the user asked with --read-only`,
    git: `the sandbox guards ${path}, which decides what git runs; ${allow(`--writable ${guarded}`)}`,
    settings: `the sandbox guards ${path}, as a coding agent's settings; ${allow(`--writable ${guarded}`)}`,
    'own-code': `the sandbox guards ${path}, which xstate-jobs runs from; the user can install that elsewhere`,
    hidden: `the sandbox hides ${path}, which is private to the user or to xstate-jobs`,
    credentials: `the sandbox hides ${path}, which holds credentials; ${allow('--readable')}`,
    socket: `the sandbox hides ${path}, which leads to a program outside it; ${allow('--writable')}`,
  }[reason]
}

/** Repeating the command is no remedy: `git submodule add` and `git switch -c` refuse to run twice. */
export const unsavedSetting =
  'Git did not save a setting, but the rest of the command may have taken effect. To finish, save just that setting ' +
  'outside the sandbox if it is still needed, as with `git config`, `git remote add`, `git branch -u`, ' +
  '`git submodule update --init` or, after a rename, `git config --rename-section branch.OLD branch.NEW`'

/** What is left to do after git could not write these files of its work tree. */
export function staleFiles(paths: string[]): string {
  const named = paths.slice(0, 5).join(', ') + (paths.length > 5 ? ' and more' : '')
  return (
    `Git could not update ${named}, so check \`git status\` before you commit. If git was to change it and went on, as a switch does, run ` +
    '`git restore` on each outside the sandbox, or delete one that the branch does not have. If it stopped, as a merge ' +
    'or a rebase does, undo what it did to other files, and then repeat it outside the sandbox'
  )
}
