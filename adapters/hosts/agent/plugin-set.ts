import { JobError, type Owner } from '../../../actors/index.js'
import { unlessAborted } from './abort.js'
import { LoadedPlugin, type Part, type Parts, type Surroundings } from './loaded-plugin.js'
import type { PluginStatus } from './news.js'
import { failureOf, requireActive, type PluginState } from './plugin-faults.js'
import type { Plugin, PluginHost } from './plugin.js'

/** One attempt to load a plugin. The next attempt has a new slot. */
interface Slot extends PluginState {
  loaded?: LoadedPlugin
  loading?: Promise<unknown> | undefined
}

interface Agent extends Surroundings {
  shareFor(name: string): Owner
  hostFor(owner: Owner): PluginHost
  changed(name: string, status: PluginStatus, error?: unknown): void
}

/** The plugins of one agent, in the order in which they were first given. */
export class PluginSet {
  readonly #slots = new Map<string, Slot>()
  /** A plugin loads only when the last one of its name has gone. */
  readonly #leaving = new Map<string, Promise<unknown>>()
  #isClosed = false

  constructor(readonly agent: Agent) {}

  get isLoading(): boolean {
    return [...this.#slots.values()].some(({ loading }) => loading !== undefined)
  }

  async settled(): Promise<void> {
    while (this.isLoading) await Promise.all(Array.from(this.#slots.values(), async ({ loading }) => loading))
  }

  /**
   * Waits until no plugin is loading, and rejects if one that is not optional is missing. `read` is called in the same
   * tick as that check, so it sees the parts of them all.
   */
  async whenActive<Result = void>(read?: () => Result): Promise<Result> {
    while (this.isLoading) await this.settled()
    if (this.#isClosed) throw new JobError('closed', 'the agent has ended, and its plugins are gone')
    requireActive(this.#slots)
    return read?.() as Result
  }

  /** It sees the changes that are made while it is being gone through. */
  *each<Kind extends keyof Parts>(kind: Kind): Generator<Part<Kind>> {
    for (const { loaded } of this.#slots.values()) {
      for (const part of loaded?.parts ?? []) if (part.kind === kind) yield part as Part<Kind>
    }
  }

  /** Says whether any plugin listens. */
  hear(event: { type: string }): boolean {
    const listening = [...this.each('on')].filter(({ value }) => value.type === event.type)
    for (const part of listening) {
      if (part.from.parts.has(part)) void part.from.contain(() => part.value.listener(event))
    }
    return listening.length > 0
  }

  list(): ReturnType<PluginHost['plugins']> {
    const tools = [...this.each('tool')]
    return Array.from(this.#slots.values(), ({ plugin, status, loaded }) => ({
      plugin,
      status,
      tools: tools.filter(({ from }) => from === loaded).map(({ value }) => value.name),
    }))
  }

  add(plugins: readonly Plugin[]): void {
    for (const plugin of plugins) void this.#replace(plugin.name, { plugin, status: 'waiting' })
    this.#loadWhatIsReady()
    for (const { name } of plugins)
      if (this.#slots.get(name)?.status === 'waiting') this.agent.changed(name, 'waiting')
  }

  /** Says whether there was one. */
  remove(name: string): boolean {
    if (!this.#slots.has(name)) return false
    void this.#replace(name, undefined).then(() => this.agent.changed(name, 'removed'))
    return true
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const { plugin } of [...this.#slots.values()].reverse())
      void this.#replace(plugin.name, { plugin, status: 'waiting' })
    this.#slots.clear()
    await Promise.all(this.#leaving.values())
  }

  #loadWhatIsReady(): void {
    const isActive = (name: string) => this.#slots.get(name)?.status === 'active'
    for (const slot of this.#slots.values()) {
      if (slot.status === 'waiting' && (slot.plugin.needs ?? []).every(isActive)) this.#load(slot)
    }
  }

  #load(slot: Slot): void {
    const { plugin } = slot
    const { name } = plugin
    const loaded = new LoadedPlugin(name, this.agent.shareFor(name), this.agent)
    Object.assign(slot, { loaded, status: 'loading' })
    const isCurrent = () => this.#slots.get(name) === slot
    const setUp = () => isCurrent() && plugin.setup(loaded.add, this.agent.hostFor(loaded.owner))
    const succeed = (result: unknown): void => {
      if (typeof result === 'function') loaded.add.undo(result as () => unknown)
      if (!isCurrent()) return
      this.agent.changed(name, (slot.status = 'active'))
      this.#loadWhatIsReady()
    }
    const fail = (error: unknown): void => {
      if (!isCurrent()) return
      const failed = { plugin, status: 'failed', error } as const
      void this.#replace(name, failed)
      this.agent.warn(`the plugin ${name} ${failureOf(failed)}`)
      this.agent.changed(name, 'failed', error)
    }

    let result: unknown
    try {
      result = this.#leaving.get(name)?.then(setUp) ?? setUp()
    } catch (error) {
      return fail(error)
    }
    if (typeof (Object(result) as Partial<Promise<unknown>>).then !== 'function') return succeed(result)
    slot.loading = unlessAborted(loaded.owner.signal, Promise.resolve(result).then(succeed, fail))
      .catch(() => {})
      .then(() => (slot.loading = undefined))
    this.agent.changed(name, 'loading')
  }

  /**
   * The one way in which a plugin leaves, whether it is replaced or removed, fails, loses one that it needs, or ends
   * with the agent. Those that need it go first, and wait for it again. It resolves when all of them have gone.
   */
  #replace(name: string, next: Slot | undefined): Promise<unknown> {
    const loaded = this.#slots.get(name)?.loaded
    if (next) this.#slots.set(name, next)
    else this.#slots.delete(name)
    if (!loaded) return this.#leaving.get(name) ?? Promise.resolve()

    const dependants = [...this.#slots.values()].filter(({ plugin }) => plugin.needs?.includes(name))
    const unloaded = dependants.filter((other) => other.loaded).map(({ plugin }) => plugin)
    for (const plugin of unloaded) void this.#replace(plugin.name, { plugin, status: 'waiting' })
    const gone: Promise<unknown> = Promise.all([
      this.#leaving.get(name),
      loaded.unload(dependants.flatMap(({ plugin }) => this.#leaving.get(plugin.name) ?? [])),
    ]).then(() => this.#leaving.get(name) === gone && this.#leaving.delete(name))
    this.#leaving.set(name, gone)
    for (const plugin of unloaded) this.agent.changed(plugin.name, 'waiting')
    return gone
  }
}
