import type { InspectionEvent } from 'xstate'
import type { Inspector, InspectorOptions } from '../inspector/index.js'

/** An inspector for a registry that cannot wait for it: Cordis constructs a service synchronously. */
export class Inspection {
  #inspector: Inspector | undefined
  #early: InspectionEvent[] | undefined = []

  constructor(
    readonly options: InspectorOptions,
    readonly warn: (message: string) => void,
  ) {}

  get url(): string | undefined {
    return this.#inspector?.url
  }

  readonly inspect = (event: InspectionEvent): void => {
    this.#early?.push(event)
    this.#inspector?.inspect(event)
  }

  /** A second harness with the same configuration finds the port taken, and still needs its jobs. */
  async open(): Promise<void> {
    try {
      const { startInspector } = await import('../inspector/index.js')
      this.#inspector = await startInspector(this.options)
      for (const event of this.#early ?? []) this.#inspector.inspect(event)
    } catch (error) {
      this.warn(`running without the inspector; check inspect in the config: ${String(error)}`)
    }
    this.#early = undefined
  }

  async close(): Promise<void> {
    await this.#inspector?.close()
  }
}
