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

/** Adds tools, prompt text, rules and hooks to an agent. Removing the plugin takes all of them back. */
export interface Plugin {
  /** Identifies the plugin. A later plugin of the same name replaces it. */
  readonly name: string
  /** The names of other plugins. This one is loaded only while all of them are active. */
  readonly needs?: readonly string[] | undefined
  /** Whether the agent may run while this plugin has failed to load, or lacks one that it needs. Default: false. */
  readonly optional?: boolean | undefined
  /** Whether in-process subagents load it too. Default: true. */
  readonly inherited?: boolean | undefined
  /**
   * Lists the tools that the plugin may add, so that a clash of names is refused as the agent is created. It may
   * throw to refuse the agent's options.
   */
  toolNames?(options: AgentSettings): readonly string[]
  /**
   * Is called once for each agent that loads the plugin. Steps and calls wait for its promise. If it returns a
   * function, that is run as an `undo`.
   */
  setup(add: PluginAdditions, agent: PluginHost): unknown
}

/** Text for the model, as a runtime event. */
type Says = Eventually<string | undefined | void>

export interface Hooks {
  prompt: () => string | undefined
  /** Returns text that the model is told again after each summary of the conversation. */
  reminder: () => string | undefined
  /** Gives a verdict for a call on which the agent's own `policy` gives none. The strictest plugin counts. */
  policy: (call: ToolCall) => Verdict | undefined
  /** Checks each call just before it runs, and refuses it by returning a reason or `false`. */
  guard: Guard
  /** Runs before each model request. Text that it returns is added to that request. */
  beforeStep: (step: { signal: AbortSignal }) => Says
  /** Wraps each permitted call, which `next` runs. What it returns replaces the call's result. */
  aroundCall: (call: ToolCall, next: () => Promise<Output>) => Eventually<Output | string | undefined | void>
  /** Runs when the model has answered. If it returns text, the model gets that text and the turn goes on. */
  beforeTurnEnd: (answer: { text: string; signal: AbortSignal }) => Says
  /** Called once, when no turn, message or question is left. It may `wake` the agent. */
  whenIdle: () => void
}

type Heard = AgentNews | AgentCommand

/** What a plugin can add, at any time. Each method but `undo` returns a function that takes the addition back. */
export interface PluginAdditions extends Omit<
  { [Kind in keyof Hooks]: (hook: Hooks[Kind]) => Undo },
  'prompt'
> {
  /** Gives the model a tool. It throws if the agent already has one of that name. */
  tool<Input>(this: void, name: string, tool: ToolDefinition<Input>): Undo
  tool(this: void, name: string, tool: AgentTool): Undo
  /** Adds text to the system prompt. A function is called before each step. */
  prompt(this: void, text: string | Hooks['prompt']): Undo
  /** Listens to an event that the agent emits or is sent, other than `warning` and `close`. */
  on<Type extends Heard['type']>(
    this: void,
    type: Type,
    listener: (event: Heard & { type: Type }) => unknown,
  ): Undo
  /**
   * Adds a clean-up, which is awaited when the plugin is unloaded, after its jobs have ended. The last one runs
   * first.
   */
  undo(this: void, cleanup: () => unknown): void
}

/** The agent, as a plugin's `setup` gets it. */
export interface PluginHost {
  /** The agent's actor. */
  readonly ref: ActorRef<AgentSnapshot, AgentCommand, AgentNews>
  /** The agent's options. */
  readonly options: AgentSettings
  /** The registry that holds the agent's jobs. */
  readonly jobs: JobRegistry
  /**
   * The owner to start jobs with. They are the agent's jobs, and end when the plugin is unloaded, as its `signal`
   * aborts.
   */
  readonly owner: Owner
  /** The conversation so far. */
  readonly log: SessionLog
  /** Whether the plugin is loading as the agent starts, and not later. */
  readonly atStart: boolean
  /** Tells an `undo` whether the whole agent is ending, and not only this plugin. */
  isEnding(this: void): boolean
  /** Lists the agent's plugins, each with its status and the names of its tools. */
  plugins(this: void): { plugin: Plugin; status: PluginStatus; tools: string[] }[]
  /** What is left of `tokenBudget`, or `Infinity` if there is none. */
  tokensLeft(this: void): number
  /** Adds text to the model's next step, without opening a turn. */
  note(this: void, text: string): void
  /** A `note` that opens a turn if there is none. `turn.started` has the cause, which is `wake` by default. */
  wake(this: void, text: string, options?: { cause?: 'wake' | 'goal' }): void
  /** Appends an entry to the log. A `data` entry keeps the plugin's own JSON for the next run. */
  record(this: void, entry: NewEntry & { type: 'data' | 'goal' | 'usage' }): void
  /** Emits an event to the agent's listeners. */
  emit(this: void, news: AgentNews): void
  /** Gives a warning. Each message is given once, however many subagents meet the same fault. */
  warn(this: void, message: string): void
  /** Asks the person to approve a call, in turn with the agent's own questions. It rejects if there is no `approve`. */
  ask(this: void, call: ToolCall): Promise<Decision>
  /** Starts another agent below this one in the tree of actors. The plugin must send it `close`. */
  startChild(this: void, options: AgentOptions): ChildAgent
}

export interface ChildAgent {
  /** The child, which has been started. */
  actor: Actor<AgentLogic>
  /** Resolves when the child has closed, and rejects if it crashes. */
  closed: Promise<unknown>
}

/** The options of `createAgent`, `fromAgent` and `spawnProvider`. */
export interface AgentOptions extends AgentSettings {
  /** The plugins to begin with. Default: `defaultPreset`. */
  preset?: readonly Plugin[] | undefined
  /** Further plugins, which are loaded after those of the preset. */
  plugins?: readonly Plugin[] | undefined
}

/** The events that you or a parent machine can send to an agent. */
export type AgentCommand =
  | { type: 'user.message'; text: string; images?: readonly ImageInput[] | undefined }
  | { type: 'cancel' | 'close' }
  | GoalCommand
  | ({ type: 'approval.answer'; id: string } & Decision)
  | { type: 'plugin.add'; plugin: Plugin }
  | { type: 'plugin.remove'; name: string }

export type AgentSnapshot = SnapshotFrom<typeof agentMachine>

/** The actor logic that `fromAgent` returns. */
export type AgentLogic<Input = NonReducibleUnknown> = ActorLogic<
  AgentSnapshot,
  AgentCommand,
  Input,
  AnyActorScope['system'],
  AgentNews
>
