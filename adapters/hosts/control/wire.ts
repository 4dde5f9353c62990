// What a host and its viewers, the page and the command line, say to each other. A viewer asks and the host queues
// nothing for it, so a slow or absent one costs nothing. With `wait=MS`, a host holds back an answer that has no news.
// A coding agent's hooks ask one more question of the same socket, which ../clients/hook-protocol.ts describes.
import type { StateValue } from 'xstate'
import type { JobStatus, TerminalSize } from '../../../actors/index.js'
import type { Piece } from '../../../actors/internal.js'

export type { Piece }

export interface HostView {
  /** What the references to its jobs begin with. */
  name: string
  /** The folder that it works in. */
  project: string
  /** Absent for a state folder, which stands for the jobs that no live host has. */
  pid?: number
}

/** `GET host?since=VERSION`. Its news is a change to any job, or that the host is ending. */
export interface HostNews extends HostView {
  version: number
  /** It stays for a moment, so that its viewers can ask their last questions. */
  ending?: true
}

// `GET attend` is never answered. A host that is ending stays while one is open, so a viewer takes it back once it has
// heard all that it wants.

/** An event that an actor took, and the state that it was in afterwards. The first is `xstate.init`. */
export interface Step {
  /** One of XState's own goes by the name that its transition is written under, such as `onDone`. */
  event: string
  /** Such as `{ running: 'background' }` or `'completed'`. */
  state: StateValue
  at: number
  /** The transitions that led there, by the ids of their states. */
  taken?: [source: string, target: string][]
}

export interface OwnerView {
  /** Tells apart two handles with one id, and the owners of two registries. */
  key: number
  /** Absent for the unowned jobs. */
  id?: string
  /** Absent if it has no limit. */
  slotLimit?: number
}

export interface JobView {
  /** Unique across registries, and rising in start order. */
  key: number
  id: string
  /** Names it among the jobs of all hosts. */
  ref: string
  label: string
  name?: string
  status: JobStatus
  detail?: string
  startedAt: number
  finishedAt?: number
  /** Nobody saw it end, so `finishedAt` is only when it was found to be over. */
  endUnknown?: true
  /** Only of a command that exited by itself. */
  exitCode?: number
  /** The key of the job whose own job this is. */
  parent?: number
  /** It runs, or ran, in the foreground of a call. */
  foreground?: true
  /** The host has shut down, and the job goes on without it. */
  detached?: true
  terminal?: TerminalSize
  takesInput?: true
  /** A viewer has closed its stdin. */
  inputClosed?: true
  startedBy?: string
  owner: OwnerView
  steps: Step[]
}

// `GET job?job=KEY` gives a `JobView`, and its news is the job's end. `POST stop?job=KEY` and `POST input?job=KEY`, whose
// body is the text and which takes `close`, answer 204, or with the `JobView` if it is `detached`. So does
// `POST resize?job=KEY&columns=N&rows=N`.

/** `GET jobs?since=VERSION` */
export interface JobsUpdate {
  version: number
  /** The host's time, against which a live job's duration is counted. */
  now: number
  /** The jobs that changed after `since`. */
  jobs: JobView[]
  /** Every job still on the board, if any was dropped after `since`. */
  keys?: number[]
}

/** `GET activity` gives one for each live job. */
export interface Activity {
  key: number
  /** Of its command's own process, if it has one on this machine. */
  pid?: number | undefined
  /** Those that its processes listen on. */
  ports: number[]
  /** Of one core, just now. Like the memory, it is that of all its processes, where the system tells. */
  cpuPercent?: number
  memoryBytes?: number
  lastLine: string
}

/** `GET log?job=KEY`, from `offset=N` on or with the last `tail=LINES`. */
export interface LogPage {
  /** Clean text. */
  text: string
  /** Where it begins, which is past what was asked for if that is no longer kept. */
  offset: number
  nextOffset: number
  size: number
  job: JobView
}

/**
 * `GET lines?job=KEY`, with the piece that begins at `from=OFFSET`, or that ends at `before=OFFSET` or else at the end.
 * Its news, like that of `GET matches`, is output past `seen=SIZE`.
 */
export interface LogLines {
  pieces: Piece[]
  size: number
  /** The job has ended. */
  isFinal: boolean
}

/** The index `at` in the text of the piece with these offsets. */
export interface Match {
  from: number
  to: number
  at: number
}

/** `GET matches?job=KEY&text=TEXT&from=OFFSET` is one step of a search in the same pieces. */
export interface LogMatches extends Omit<LogLines, 'pieces'> {
  matches: Match[]
  searchedTo: number
  /** Where the next step begins, which is before `searchedTo` if the last line is unfinished. */
  next: number
  /** Some of what it passed is no longer kept. */
  hasGaps: boolean
}

// `GET download?job=KEY` streams the clean text of all the output so far, as a file.

/**
 * `GET screen?job=KEY` gives a terminal's screen and modes. With `offset=N`, it gives the bytes from there on, or the
 * screen again if the viewer has fallen far behind.
 */
export interface ScreenUpdate {
  /** Bytes for a terminal, in base64. */
  text: string
  /** They draw the whole screen, on a terminal that is in its ordinary modes. */
  isRedraw?: true
  nextOffset: number
  size: number
  terminal: TerminalSize
  job: JobView
}

/** An actor that runs a machine, other than a job's or a share's. `GET chart?actor=KEY&job=KEY` gives its `ChartJson`. */
export interface ActorView {
  key: number
  /** Its machine's id, and its own if that says more. */
  name: string
  /** Set for the library's own charts. */
  role?: 'registry' | 'owner' | 'notices'
  parent?: number
  status: 'active' | 'done' | 'error' | 'stopped'
  /** The latest, of which the last has its state. */
  steps: Step[]
}

/** `GET actors?job=KEY`, where the job may be left out. */
export interface ActorsUpdate {
  /** The live ones, and those above the job, even if they have ended. A parent comes before its children. */
  actors: ActorView[]
  /** How many live ones are left out. */
  more: number
  /** The keys of the job's owner, and of the machine that started the job. */
  owner?: number | undefined
  starter?: number | undefined
}
