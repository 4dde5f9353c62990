// The bash source of a job's first process, which leads its session and stays as the command's parent. So a command
// that signals its parent cannot reach the host, and its ending is known even when Node has no name for the signal.
//
// Descriptor 3 is a socket to the host, which `leader-line.ts` reads. The command gets a process group of its own, as
// it would from an interactive shell. Descriptors are closed by a bare `exec`, because bash 3.2 keeps a copy of those
// that are closed on the `exec` of a program.

export type LeaderInput = 'terminal' | 'pipe' | 'other'

/** The arguments and variables with which bash runs a script. */
export interface Invocation {
  args: string[]
  env: Record<string, string>
}

/** Makes bash the leader of `argv`. */
export function leaderOf(argv: readonly string[], input: LeaderInput, tag: number | undefined): Invocation {
  return invocation('XSTATE_JOBS', [...prepare(input, tag), ...lead(input, tag)], argv, input)
}

/**
 * In a sandbox, the leader's work is done by two shells. This one prepares the session, and then becomes the launcher
 * in `argv`. So the launcher is not in the command's process group, and no signal for the command reaches it.
 */
export function outerLeaderOf(
  argv: readonly string[],
  input: LeaderInput,
  tag: number | undefined,
  descriptorCount: number,
): Invocation {
  return invocation(
    'XSTATE_JOBS_OUTER',
    [...prepare(input, tag), closeFrom(descriptorCount), 'exec "$@"'],
    argv,
    input,
  )
}

/** The launcher runs this one within the sandbox, as the command's parent. */
export function innerLeaderOf(
  argv: readonly string[],
  input: LeaderInput,
  tag: number | undefined,
): Invocation {
  return invocation('XSTATE_JOBS', lead(input, tag), argv, input)
}

const prepare = (input: LeaderInput, tag: number | undefined): string[] => [
  tag === undefined ? '' : `ulimit -S -m ${tag} 2>/dev/null`,
  input === 'pipe' ? makeInputPipe : '',
  awaitHost,
]

/** From here on, what bash says about the command goes to the host. */
const lead = (input: LeaderInput, tag: number | undefined): string[] => [
  'exec 4>&2 2>&3',
  input === 'terminal' ? onTerminal : onPipe(tag !== undefined),
]

/** All is in the variables, since on the command line `pkill -f` and `pgrep -f` would take it for the command. */
function invocation(
  prefix: string,
  steps: string[],
  argv: readonly string[],
  input: LeaderInput,
): Invocation {
  const variables = Object.fromEntries(argv.map((word, index) => [`${prefix}_ARG${index}`, word]))
  const script = [takeArguments(prefix), ...steps].join('\n')
  return {
    // Without --norc, bash takes a socket on stdin for a remote login and reads ~/.bashrc.
    args: ['--norc', input === 'terminal' ? '-pmc' : '-pc', `eval "$${prefix}_SCRIPT"`, 'bash'],
    env: {
      ...variables,
      [`${prefix}_NAMES`]: Object.keys(variables).join(' '),
      [`${prefix}_SCRIPT`]: script,
    },
  }
}

const takeArguments = (prefix: string) => `
for XSTATE_JOBS_NAME in $${prefix}_NAMES; do set -- "$@" "\${!XSTATE_JOBS_NAME}"; done
unset $${prefix}_NAMES ${prefix}_NAMES ${prefix}_SCRIPT
`

/** Node passes on what it inherited under a high number, and a descriptor works whatever a sandbox says of its file. */
const closeFrom = (first: number) =>
  `for fd in /dev/fd/*; do fd=\${fd##*/}; [ "$fd" -lt ${first} ] || eval "exec $fd<&-"; done`

/**
 * Makes stdin a pipe that has no writer yet. Linux does not open a socket as /dev/stdin, and opening a named pipe
 * after its end would block for ever. Node can make no other kind.
 */
const makeInputPipe = 'exec < <(:); wait $! 2>/dev/null; echo pipe >&3'

/** Nothing runs until the host says so. */
const awaitHost = 'TMOUT= read -ru 3 _ || exit'

const becomeCommand = 'exec 2>&4 3<&- 4>&- && exec "$@"'

/** With no tag, only its group shows what is the job's. A host that dies now has not told its watchdog of that. */
const dieUnlessKnown = 'echo started $command awaiting >&3; TMOUT= read -ru 3 _ || kill -s KILL -- -$command'

/** `wait` also returns when the command is paused, which is no ending. */
const onPipe = (hasTag: boolean) => `
set -m
{ ${becomeCommand}; } &
command=$!
exec </dev/null 5<&-; trap '' PIPE; set +o posix; LC_ALL=C
${hasTag ? 'echo started $command >&3' : dieUnlessKnown}
while wait $command; kill -s 0 $command; do [ -z "$(jobs -s)" ] || read -t 1 -ru 3 _; done
wait $command
echo ended $? >&3
`

/**
 * A session leader's exit hangs up on its terminal's foreground group, which would cut short every clean-up and end
 * what the command left running. So this shell takes the terminal back before it leaves. Nobody could resume a
 * suspended command, so it does that too. After Ctrl-C bash runs nothing more of a script but its exit trap.
 * A fresh shell announces the command, because a subshell can lose a Ctrl-C that comes at once.
 *
 * By the time this shell acts on a pause, the command may be running again, as it is in every stop, or may have ended.
 * So it goes on until bash has no such job, and if `fg` refuses one that has ended, `wait` gives the status. Bash
 * forgets an ended job when it reads a line or forks, hence the braces and the lack of any `$(…)`.
 */
const onTerminal = `
trap : HUP QUIT; trap 'echo ended $? >&3' EXIT
hasJob() { jobs -p %1 >/dev/null 2>&1; }
{
  "$BASH" --norc -pc 'echo started $$ awaiting >&3; TMOUT= read -ru 3 _ && ${becomeCommand}' bash "$@"
  code=$?
  while hasJob; do
    fg %1 >/dev/null; code=$?
    if [ $code = 1 ] && hasJob; then wait %1; code=$?; fi
  done
  exit $code
}
`
