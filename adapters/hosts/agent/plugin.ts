// The one seam by which anything is added to an agent. The built-in plugins have no other.
import type { Actor, ActorLogic, ActorRef, AnyActorScope, NonReducibleUnknown, SnapshotFrom } from 'xstate'
import type { JobRegistry, Owner, Undo } from '../../../actors/index.js'
import type { agentMachine } from '../../../machines/agent/agent-machine.js'
import type { Verdict } from '../../../machines/agent/call-machine.js'
import type { GoalCommand } from '../../../machines/agent/goal-machine.js'
import type { NewEntry } from './log/entries.js'
import type { ImageInput } from './log/images.js'
import type { SessionLog } from './log/session-log.js'
import type { Output } from './log/tool-output.js'
import type { AgentNews, PluginStatus } from './news.js'
import type { AgentSettings, Decision, Eventually, Guard } from './options.js'
import type { AgentTool, ToolCall, ToolDefinition } from './tool.js'

export interface Plugin {
  /** A later plugin of the same name replaces it. */
  readonly name: string
  /** It loads when these are active, and is unloaded while one is not. */
  readonly needs?: readonly string[] | undefined
  /** Whether the agent may run while this plugin has failed to load, or lacks one that it needs. Default: false. */
  readonly optional?: boolean | undefined
  /** Whether in-process subagents load it too. Default: true. */
  readonly inherited?: boolean | undefined
  /** The tools that it may add, so that a clash or a misspelt policy is refused early. It may refuse the options. */
  toolNames?(options: AgentSettings): readonly string[]
  /** Called once for each agent that loads it. Steps wait for its promise. A function that it gives is an `undo`. */
  setup(add: PluginAdditions, agent: PluginHost): unknown
}

/** Text for the model, as a runtime event. */
type Says = Eventually<string | undefined | void>

export interface Hooks {
  prompt: () => string | undefined
  /** Text that is restated after each summary. */
  reminder: () => string | undefined
  /** A verdict for a call on which the host's policy gives none. The strictest plugin counts. */
  policy: (call: ToolCall) => Verdict | undefined
  guard: Guard
  beforeStep: (step: { signal: AbortSignal }) => Says
  /** Round a permitted call. What it gives replaces the result of `next`. */
  aroundCall: (call: ToolCall, next: () => Promise<Output>) => Eventually<Output | string | undefined | void>
  /** When the model has answered. Text makes the turn go on. */
  beforeTurnEnd: (answer: { text: string; signal: AbortSignal }) => Says
  /** Called once, when no turn, message or question is left. It may `wake` the agent. */
  whenIdle: () => void
}

type Heard = AgentNews | AgentCommand

/** Each gives the function that takes it back. Removing the plugin takes back all of them. */
export interface PluginAdditions extends Omit<
  { [Kind in keyof Hooks]: (hook: Hooks[Kind]) => Undo },
  'prompt'
> {
  tool<Input>(this: void, name: string, tool: ToolDefinition<Input>): Undo
  tool(this: void, name: string, tool: AgentTool): Undo
  /** Text for the system prompt. A function is asked before each step. */
  prompt(this: void, text: string | Hooks['prompt']): Undo
  /** Hears what the agent emits, or is sent. */
  on<Type extends Heard['type']>(
    this: void,
    type: Type,
    listener: (event: Heard & { type: Type }) => unknown,
  ): Undo
  /** Runs and is awaited when the plugin goes, after its jobs have. The last one goes first. */
  undo(this: void, cleanup: () => unknown): void
}

/** The agent, as one of its plugins has it. */
export interface PluginHost {
  readonly ref: ActorRef<AgentSnapshot, AgentCommand, AgentNews>
  readonly options: AgentSettings
  readonly jobs: JobRegistry
  /** The plugin's share of the agent's owner. Its signal aborts, and its jobs end, when the plugin goes. */
  readonly owner: Owner
  readonly log: SessionLog
  /** The plugin is loading as the agent starts. */
  readonly atStart: boolean
  /** For an undo: the whole agent is going, and not only this plugin. */
  isEnding(this: void): boolean
  plugins(this: void): { plugin: Plugin; status: PluginStatus; tools: string[] }[]
  tokensLeft(this: void): number
  /** Text for the model's next step. */
  note(this: void, text: string): void
  /** A `note` that opens a turn if there is none. `turn.started` has the cause, which is `wake` by default. */
  wake(this: void, text: string, options?: { cause?: 'wake' | 'goal' }): void
  record(this: void, entry: NewEntry & { type: 'data' | 'goal' | 'usage' }): void
  emit(this: void, news: AgentNews): void
  /** Each message is told once, however many children meet the same fault. */
  warn(this: void, message: string): void
  /** Asks the person, in turn with the agent's own questions. */
  ask(this: void, call: ToolCall): Promise<Decision>
  /** Starts another agent below this one in the tree of actors. Whoever starts it closes it. */
  startChild(this: void, options: AgentOptions): ChildAgent
}

export interface ChildAgent {
  actor: Actor<AgentLogic>
  closed: Promise<unknown>
}

export interface AgentOptions extends AgentSettings {
  /** The plugins to begin with. Default: `defaultPreset`. */
  preset?: readonly Plugin[] | undefined
  /** Loaded after the preset. */
  plugins?: readonly Plugin[] | undefined
}

/** What a person or a parent machine sends. */
export type AgentCommand =
  | { type: 'user.message'; text: string; images?: readonly ImageInput[] | undefined }
  | { type: 'cancel' | 'close' }
  | GoalCommand
  | ({ type: 'approval.answer'; id: string } & Decision)
  | { type: 'plugin.add'; plugin: Plugin }
  | { type: 'plugin.remove'; name: string }

export type AgentSnapshot = SnapshotFrom<typeof agentMachine>

export type AgentLogic<Input = NonReducibleUnknown> = ActorLogic<
  AgentSnapshot,
  AgentCommand,
  Input,
  AnyActorScope['system'],
  AgentNews
>
