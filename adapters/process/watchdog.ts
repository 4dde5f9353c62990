import { randomInt } from 'node:crypto'
import { writeSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { createFifo, helperEnv, type Fifo } from './fifo.js'
import type { ProcessTable } from './process-table.js'

/** As /proc shows it, which is at most 15 characters. */
export const watchdogName = 'xstate-jobs-dog'

const tagsPerHost = 10_000_000
const longestGraceMs = 3000

// Arguments: the host's number, and the path of /proc or nothing. On stdin each job says `+ SESSION GRACE_MS` and
// the host says `- SESSION GRACE_MS` when it has ended. The end of that input is the end of the host.
// `in FOLDER`, with each byte in octal, names a place where the host has temporary folders.
// Any other line is the rest of one that a killed watchdog began to read. A process's name may hold a newline.
const script = `
trap '' HUP INT TERM
host=$1 proc=$2 jobs=' ' grace=${longestGraceMs}
[ -z "$proc" ] || printf ${watchdogName} >"$proc/$$/comm"

parents=
clear() {
  for parent in $parents; do rm -rf -- "$(printf "$parent")"/xstate-jobs-"$host"-??????; done
}
trap clear EXIT

while read -r change session ms; do
  [ "$change" != in ] || parents="$parents $session"
  job="$session:$ms"
  case $jobs in *" $job "*) jobs="\${jobs%% $job *} \${jobs#* $job }" ;; esac
  [ "$change" != + ] || jobs="$jobs$job "
done
for job in $jobs; do [ "\${job#*:}" -ge $grace ] || grace=\${job#*:}; done

sweep() {
  signal=$1 alive=
  if [ -z "$proc" ]; then
    for job in $jobs; do kill -s "$signal" -- "-\${job%:*}" && alive="$alive $job"; done
    jobs=$alive
    return
  fi
  for file in "$proc"/[0-9]*/stat; do
    stat=
    while read -r line; do stat="$stat$line"; done <"$file"
    [ -n "$stat" ] || continue
    set -- \${stat##*) }
    limit=\${23}
    [ "$1" != Z ] || [ "\${18}" -gt 1 ] || continue
    case $jobs in
      *" $4:"*) ;;
      *) [ \${#limit} = 19 ] && [ $((limit / ${tagsPerHost * 1024})) = "$host" ] || continue ;;
    esac
    alive=yes
    case $stat in *"(${watchdogName})"*) ;; *) kill -s "$signal" "\${stat%% *}" ;; esac
  done
}

sweep TERM
[ -n "$alive" ] || sweep TERM
[ -n "$alive" ] || exit 0
sweep CONT
sleep "$((grace / 1000)).$(printf %03d $((grace % 1000)))" &
timer=$!
while [ -n "$alive" ] && kill -0 $timer; do sleep 0.02; sweep 0; done
kill -0 $timer && kill -s KILL $timer
rounds=0
while sweep KILL; [ -n "$alive" ] && [ $((rounds += 1)) -lt 200 ]; do sleep 0.02; done
`

export interface WatchdogOptions {
  shell?: string
  /** A descriptor that it keeps open until the host's jobs have gone, for others to learn of that by. */
  heldFd?: number
}

/** One job as the watchdog knows it. */
export interface Watch {
  /** A soft limit on resident memory, in kB, far above any real one. Linux ignores it, and children inherit it. */
  readonly tag: number
  /** The job's shell gets this as descriptor 3 and runs `prelude` first. */
  readonly fd: number
  readonly prelude: string
  /** Tells of the job's session, and returns the function to call once that has ended. */
  started(session: number): () => void
}

/**
 * A small `sh` that ends the host's jobs when the host dies, however it dies. It blocks on a pipe that only the
 * host keeps open, so the host needs no signal handler. A starting job holds the pipe too until it is tagged,
 * which leaves no moment at which the host could die unnoticed.
 */
export class Watchdog {
  readonly #host = randomInt(100_000_000, 900_000_000)
  readonly #live = new Set<string>()
  readonly #places = new Set<string>()
  #jobCount = 0
  #pipe: Fifo | undefined
  #running = false

  constructor(
    readonly table: ProcessTable,
    readonly options: WatchdogOptions,
  ) {}

  watch(graceMs: number): Watch {
    const { writeFd } = this.#ensureRunning()
    const tag = this.#host * tagsPerHost + (this.#jobCount++ % tagsPerHost)
    const ms = Math.ceil(Math.min(graceMs, longestGraceMs))
    const setTag = this.table.available ? `ulimit -S -m ${tag} 2>/dev/null; ` : ''
    return {
      tag,
      fd: writeFd,
      prelude: `${setTag}echo "+ $$ ${ms}" >&3; exec 3>&-`,
      started: (session) => {
        const job = `${session} ${ms}`
        this.#live.add(job)
        return () => {
          this.#live.delete(job)
          writeSync(writeFd, `- ${job}\n`)
        }
      },
    }
  }

  /** Gives a prefix for `mkdtemp`. The folders made with it are removed after the host's jobs have gone. */
  clearLater(parent: string): string {
    const { writeFd } = this.#ensureRunning()
    const line = `in ${Array.from(Buffer.from(parent), (byte) => `\\${byte.toString(8)}`).join('')}\n`
    if (!this.#places.has(line)) writeSync(writeFd, line)
    this.#places.add(line)
    return join(parent, `xstate-jobs-${this.#host}-`)
  }

  #ensureRunning(): Fifo {
    const pipe = (this.#pipe ??= createFifo())
    if (this.#running) return pipe
    const { available, root } = this.table
    const { shell = '/bin/sh', heldFd } = this.options
    const dog = execa(shell, ['-c', script, watchdogName, String(this.#host), available ? root : ''], {
      stdio: [pipe.readFd as 0, 'ignore', 'ignore', (heldFd as 3 | undefined) ?? 'ignore'],
      cwd: '/',
      env: helperEnv,
      extendEnv: false,
      detached: true,
      reject: false,
    })
    if (dog.pid === undefined) throw new Error(`could not start the watchdog with ${shell}`)
    this.#running = true
    dog.unref()
    dog.once('exit', (_code, signal) => {
      this.#running = false
      try {
        if (signal) this.#ensureRunning()
      } catch {
        // The next job tries again, and fails with the cause.
      }
    })
    for (const job of this.#live) writeSync(pipe.writeFd, `+ ${job}\n`)
    for (const line of this.#places) writeSync(pipe.writeFd, line)
    return pipe
  }
}
