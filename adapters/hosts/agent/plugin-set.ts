import { JobError, type Owner } from '../../../actors/index.js'
import { unlessAborted } from './abort.js'
import { LoadedPlugin, type Part, type Parts, type Surroundings } from './loaded-plugin.js'
import type { PluginStatus } from './news.js'
import { failureOf, requireActive, type PluginState } from './plugin-faults.js'
import type { Plugin, PluginHost } from './plugin.js'

interface Slot extends PluginState {
  loaded?: LoadedPlugin | undefined
}

interface Agent extends Surroundings {
  shareFor(name: string): Owner
  hostFor(owner: Owner): PluginHost
  changed(name: string, status: PluginStatus, error?: unknown): void
}

/** The plugins of one agent, in the order in which they were first given. */
export class PluginSet {
  readonly #slots = new Map<string, Slot>()
  readonly #loading = new Set<Promise<unknown>>()
  /** A plugin loads only when the last one of its name has gone. */
  readonly #leaving = new Map<string, Promise<unknown>>()
  #isClosed = false

  constructor(readonly agent: Agent) {}

  get isLoading(): boolean {
    return this.#loading.size > 0
  }

  async settled(): Promise<void> {
    while (this.isLoading) await Promise.all(this.#loading)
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
    for (const plugin of plugins) {
      const earlier = this.#slots.get(plugin.name)
      this.#slots.set(plugin.name, { plugin, status: 'waiting' })
      if (earlier) void this.#unload(earlier)
    }
    this.#loadWhatIsReady()
    for (const { name } of plugins)
      if (this.#slots.get(name)?.status === 'waiting') this.agent.changed(name, 'waiting')
  }

  /** Says whether there was one. */
  remove(name: string): boolean {
    const slot = this.#slots.get(name)
    if (!slot) return false
    this.#slots.delete(name)
    void this.#unload(slot).then(() => this.agent.changed(name, 'removed'))
    return true
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const slot of [...this.#slots.values()].reverse()) void this.#unload(slot)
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
    const setUp = () =>
      slot.loaded === loaded ? plugin.setup(loaded.add, this.agent.hostFor(loaded.owner)) : undefined
    const succeed = (result: unknown): void => {
      if (typeof result === 'function') loaded.add.undo(result as () => unknown)
      if (slot.loaded !== loaded) return
      this.agent.changed(name, (slot.status = 'active'))
      this.#loadWhatIsReady()
    }
    const fail = (error: unknown): void => {
      if (slot.loaded !== loaded) return
      void this.#unload(slot)
      Object.assign(slot, { status: 'failed', error })
      this.agent.warn(`the plugin ${name} ${failureOf(slot)}`)
      this.agent.changed(name, 'failed', error)
    }

    let result: unknown
    try {
      result = this.#leaving.get(name)?.then(setUp) ?? setUp()
    } catch (error) {
      return fail(error)
    }
    if (typeof (Object(result) as Partial<Promise<unknown>>).then !== 'function') return succeed(result)
    const loading: Promise<unknown> = unlessAborted(
      loaded.owner.signal,
      Promise.resolve(result).then(succeed, fail),
    )
      .catch(() => {})
      .then(() => this.#loading.delete(loading))
    this.#loading.add(loading)
    this.agent.changed(name, 'loading')
  }

  /** Those that need it go first, and wait for it again. */
  #unload(slot: Slot): Promise<unknown> {
    const { loaded, plugin } = slot
    const { name } = plugin
    if (!loaded) return this.#leaving.get(name) ?? Promise.resolve()
    Object.assign(slot, { loaded: undefined, status: 'waiting' })
    const dependants = [...this.#slots.values()].filter((other) => other.plugin.needs?.includes(name))
    const unloaded = dependants.filter((other) => other.loaded)
    const gone: Promise<unknown> = Promise.all([
      this.#leaving.get(name),
      loaded.unload(dependants.map((other) => this.#unload(other))),
    ]).then(() => this.#leaving.get(name) === gone && this.#leaving.delete(name))
    this.#leaving.set(name, gone)
    for (const other of unloaded) this.agent.changed(other.plugin.name, 'waiting')
    return gone
  }
}
