import { holderName } from './holder.js'
import { psArguments } from './ps.js'

/** As /proc shows it, which is at most 15 characters. */
export const watchdogName = 'xstate-jobs-dog'

export const tagsPerHost = 10_000_000
export const longestGraceMs = 3000
/** A process that may not be signalled could go on forking for ever. */
export const mostFreezes = 20

// On stdin the host says `+ SESSION GRACE_MS` before a job runs, `- SESSION GRACE_MS` when it has ended, and
// `in FOLDER` or `with FOLDER`, with each byte in octal, for a place where it has temporary folders. The end of that
// input is the end of the host.
const listen = `
while read -r change what ms; do
  job="$what:$ms"
  case $change in
    +) jobs="$jobs$job " ;;
    -) case $jobs in *" $job "*) jobs="\${jobs%% $job *} \${jobs#* $job }" ;; esac ;;
    in) places="$places $what" ;;
    with) places="$places $what" stand_ins="$stand_ins $what" ;;
  esac
done
for job in $jobs; do [ "\${job#*:}" -ge $grace ] || grace=\${job#*:}; done
`

// What `ProcessTable` does. Each process goes to `note`, as PID:START:PARENT, its session, its limit and a text that
// holds its name in parentheses. A name may hold a newline. Without /proc, each job's group is a member too.
const list = `
list_proc() {
  for file in "$proc"/[0-9]*/stat; do
    stat=
    while read -r line; do stat="$stat$line"; done <"$file"
    [ -n "$stat" ] || continue
    set -- \${stat##*) }
    [ "$1" = Z ] && [ "\${18}" -le 1 ] || note "\${stat%% *}:\${20}:$2" "$4" "\${23}" "$stat"
  done
}

list_without_proc() {
  for job in $jobs; do kill -s 0 -- "-\${job%:*}" && members="$members-\${job%:*}:: " alive="$alive $job"; done
  jobs=$alive
  [ -n "$uses_ps" ] || return 0
  while read -r pid parent group state _ _ _ time _ _ _ script _; do
    case $state in '' | Z*) ;; *) note "$pid:$time:$parent" "$group" '' "(\${script#?})" ;; esac
  done <<END
$(ps ${psArguments} | cut -c 1-200)
END
}
`

// What `Membership` does, for all jobs at once. `alive` is set if there is a member, or a nested host's helper.
const scan = `
note() {
  ours=
  case $jobs in *" $2:"*) ours=yes ;; esac
  case $known in *" \${1%:*}:"*) ours=yes ;; esac
  [ \${#3} = 19 ] && [ $(($3 / ${tagsPerHost * 1024})) = "$host" ] && ours=yes
  alive=\${alive:-$ours}
  case $4 in *"(${watchdogName})"* | *"(${holderName})"*) return ;; esac
  if [ -n "$ours" ]; then members="$members$1 "; else others="$others $1"; fi
}

scan() {
  known=$members members=' ' others= alive=
  if [ -n "$proc" ]; then list_proc; else list_without_proc; fi
  while [ -n "$others" ]; do
    before=$members rest=
    for entry in $others; do
      case $members in *" \${entry##*:}:"*) members="$members$entry " ;; *) rest="$rest $entry" ;; esac
    done
    [ "$members" != "$before" ] || break
    others=$rest
  done
}
`

// What `signalAsOne` does. It scans at least twice, since one scan can miss a process that forks and leaves.
const signalAsOne = `
signal_as_one() {
  signal=$1 frozen=' ' freezes=0
  while [ $((freezes += 1)) -le ${mostFreezes} ]; do
    scan
    earlier=$frozen waiting=$members
    while [ "$waiting" != ' ' ]; do
      rest=' '
      for entry in $waiting; do
        pid=\${entry%%:*}
        case $waiting in *" \${entry##*:}:"*) rest="$rest$entry "; continue ;; esac
        case $frozen in *" $pid "*) ;; *) kill -s STOP -- $pid; frozen=" $pid$frozen" ;; esac
      done
      [ "$rest" != "$waiting" ] || break
      waiting=$rest
    done
    [ "$frozen" != "$earlier" ] || [ $freezes = 1 ] || break
  done
  for pid in $frozen; do kill -s $signal -- $pid; done
  for pid in $frozen; do kill -s CONT -- $pid; done
}
`

/** Arguments: the host's number, the path of /proc or nothing, and something if it is to use `ps`. */
export const watchdogScript = `#${watchdogName} for ps
trap '' HUP INT TERM
host=$1 proc=$2 uses_ps=$3 jobs=' ' members= places= stand_ins= grace=${longestGraceMs}
[ -z "$proc" ] || printf ${watchdogName} >"$proc/$$/comm"
${list}${scan}${signalAsOne}${listen}
signal_as_one TERM
if [ -n "$alive" ]; then
  sleep "$((grace / 1000)).$(printf %03d $((grace % 1000)))" &
  timer=$!
  while [ -n "$alive" ] && kill -0 $timer; do sleep 0.02; scan; done
  kill -0 $timer && kill -s KILL $timer
  rounds=0
  while signal_as_one KILL; [ -n "$alive" ] && [ $((rounds += 1)) -lt 100 ]; do sleep 0.02; done
fi
for place in $places; do rm -rf -- "$(printf "$place")/xstate-jobs-$host-"??????; done
for place in $stand_ins; do
  place=$(printf "$place")
  [ -k "$place" ] && rmdir -- "$place" && rm -f -- "\${place%.xstate-jobs}"
done
`
