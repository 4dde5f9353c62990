import { named, watchdogName } from './helper-programs.js'

/** Each live job is a variable of this prefix: `GRACE_MS:TAG:LEADER:COMMAND:SESSIONS`. */
export const jobPrefix = 'JOB_'

/**
 * On stdin the host says `+ NAME JOB` before a job runs, `- NAME` when it has ended, and `in FOLDER`,
 * with each byte in octal, for a place where it has temporary folders. The end of that input is the end of the host.
 *
 * Only then, and only if a job is left, does it start Node, for the sweep that the host itself would have made. If
 * Node can no longer be run, the jobs' groups are killed outright. The second argument is the host's number.
 */
export const watchdogScript = `${named(watchdogName)}
while read -r change what job; do
  case $change in
    +) export "$what=$job" ;;
    -) unset "$what" ;;
    in) places="$places $what" ;;
  esac
done
jobs=$(env | while read -r variable; do case $variable in ${jobPrefix}*) echo "\${variable##*:} " ;; esac; done)
[ -z "$jobs" ] || "$NODE" -e 'eval(process.env.PROGRAM)' || for group in $jobs; do kill -s KILL -- "-$group"; done
for place in $places; do
  place=$(printf "$place")
  rm -rf -- "$place/xstate-jobs-$2-"??????
  case \${place##*/} in xstate-jobs.[0-9]*) rmdir -- "$place" ;; esac
done
`
