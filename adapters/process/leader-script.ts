// The bash source of a job's first process, which leads its session and stays as the command's parent. So a command
// that signals its parent cannot reach the host, and its ending is known even when Node has no name for the signal.
//
// Descriptor 3 is a socket to the host, which `leader-line.ts` reads. The command gets a process group of its own, as
// it would from an interactive shell. Descriptors are closed by a bare `exec`, because bash 3.2 keeps a copy of those
// that are closed on the `exec` of a program.

export type LeaderInput = 'terminal' | 'pipe' | 'other'

/**
 * The arguments and variables that make bash the leader of `argv`. All is in the variables, since on the command line
 * `pkill -f` and `pgrep -f` would take it for the command.
 */
export function leaderOf(argv: readonly string[], input: LeaderInput, tag: number | undefined) {
  const script = [
    takeArguments,
    tag === undefined ? '' : `ulimit -S -m ${tag} 2>/dev/null`,
    input === 'pipe' ? makeInputPipe : '',
    awaitHost,
    input === 'terminal' ? onTerminal : onPipe(tag !== undefined),
  ].join('\n')
  const variables = Object.fromEntries(argv.map((word, index) => [`XSTATE_JOBS_ARG${index}`, word]))
  return {
    // Without --norc, bash takes a socket on stdin for a remote login and reads ~/.bashrc.
    args: ['--norc', input === 'terminal' ? '-pmc' : '-pc', 'eval "$XSTATE_JOBS_SCRIPT"', 'bash'],
    env: { ...variables, XSTATE_JOBS_NAMES: Object.keys(variables).join(' '), XSTATE_JOBS_SCRIPT: script },
  }
}

const takeArguments = `
for XSTATE_JOBS_NAME in $XSTATE_JOBS_NAMES; do set -- "$@" "\${!XSTATE_JOBS_NAME}"; done
unset $XSTATE_JOBS_NAMES XSTATE_JOBS_NAMES XSTATE_JOBS_SCRIPT
`

/**
 * Makes stdin a pipe that has no writer yet. Linux does not open a socket as /dev/stdin, and opening a named pipe
 * after its end would block for ever. Node can make no other kind.
 */
const makeInputPipe = 'exec < <(:); wait $! 2>/dev/null; echo pipe >&3'

/** Nothing runs until the host says so. From then on, what bash says about the command goes to the host. */
const awaitHost = `
TMOUT= read -ru 3 _ || exit
exec 4>&2 2>&3
`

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
