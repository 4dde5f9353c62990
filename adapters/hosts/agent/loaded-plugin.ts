import { setMaxListeners } from 'node:events'
import type { Owner, Undo } from '../../../actors/index.js'
import { withEither } from '../../flow/with-either.js'
import { within } from '../../flow/within.js'
import { callable, text } from '../../options/fields.js'
import { check } from '../../options/schema.js'
import { messageOf } from '../../text/wording.js'
import { abandonAfterMs, unlessAborted } from './abort.js'
import type { Eventually } from './options.js'
import type { Hooks, PluginAdditions } from './plugin.js'
import { checkTool, type AgentTool } from './tool.js'

export interface Parts extends Hooks {
  tool: { name: string; tool: AgentTool }
  on: { type: string; listener(event: unknown): unknown }
}

export interface Part<Kind extends keyof Parts> {
  readonly kind: Kind
  readonly value: Parts[Kind]
  readonly from: LoadedPlugin
}

export interface Surroundings {
  warn(message: string): void
  /** Told before a part is added, and may refuse it by throwing. */
  admit(part: Part<keyof Parts>): void
  added(part: Part<keyof Parts>): void
}

/** One life of a plugin in one agent: all that it has added, and how to undo it. */
export class LoadedPlugin {
  readonly parts = new Set<Part<keyof Parts>>()
  readonly add: PluginAdditions
  #undos: (() => unknown)[] | undefined = []

  constructor(
    readonly name: string,
    readonly owner: Owner,
    readonly around: Surroundings,
  ) {
    setMaxListeners(0, owner.signal)
    const hook =
      <Kind extends keyof Hooks>(kind: Kind) =>
      (value: Hooks[Kind]) => {
        check(`${kind} of the plugin ${name}`, callable, value)
        return this.#add(kind, value as Parts[Kind])
      }
    this.add = {
      tool: (toolName: string, tool: unknown) => {
        check('name of a tool', text, toolName)
        checkTool(toolName, tool as AgentTool)
        return this.#add('tool', { name: toolName, tool: tool as AgentTool })
      },
      prompt: (given) => hook('prompt')(typeof given === 'string' ? () => given : given),
      reminder: hook('reminder'),
      policy: hook('policy'),
      guard: hook('guard'),
      beforeStep: hook('beforeStep'),
      aroundCall: hook('aroundCall'),
      beforeTurnEnd: hook('beforeTurnEnd'),
      whenIdle: hook('whenIdle'),
      on: (type, listener) => {
        check(`listener of the plugin ${name}`, callable, listener)
        return this.#add('on', { type, listener })
      },
      undo: (cleanup) => {
        check(`undo of the plugin ${name}`, callable, cleanup)
        if (this.#undos) this.#undos.push(cleanup)
        else void this.contain(cleanup)
      },
    }
  }

  /** A throw or a rejection costs a warning and nothing else. */
  async contain(work: () => unknown): Promise<void> {
    try {
      await work()
    } catch (error) {
      this.around.warn(this.#blamed(error).message)
    }
  }

  /** Calls a synchronous hook. What it throws names the plugin. */
  run<Result>(hook: () => Result): Result {
    try {
      return hook()
    } catch (cause) {
      throw this.#blamed(cause)
    }
  }

  /** Awaits a hook, but no longer than the turn or the plugin lasts. */
  async heed<Result>(turn: AbortSignal, hook: (signal: AbortSignal) => Eventually<Result>) {
    try {
      return await withEither(turn, this.owner.signal, async (signal) => unlessAborted(signal, hook(signal)))
    } catch (cause) {
      turn.throwIfAborted()
      if (this.owner.signal.aborted) return undefined
      throw this.#blamed(cause)
    }
  }

  /** Its parts go at once. It resolves when its jobs have gone too, and then its undos have run. */
  async unload(dependants: Promise<unknown>[]): Promise<void> {
    const undos = this.#undos?.toReversed() ?? []
    this.#undos = undefined
    this.parts.clear()
    await Promise.all([this.owner.dispose(), ...dependants])
    for (const undo of undos) {
      let ended = false
      await within(
        abandonAfterMs,
        this.contain(undo).then(() => (ended = true)),
      )
      if (!ended) this.around.warn(`the plugin ${this.name} is still cleaning up after ${abandonAfterMs} ms`)
    }
  }

  #blamed(cause: unknown): Error {
    return new Error(`the plugin ${this.name} threw: ${messageOf(cause)}`, { cause })
  }

  #add<Kind extends keyof Parts>(kind: Kind, value: Parts[Kind]): Undo {
    const part = { kind, value, from: this }
    if (this.#undos) {
      this.around.admit(part)
      this.parts.add(part)
      this.around.added(part)
    }
    return () => void this.parts.delete(part)
  }
}
