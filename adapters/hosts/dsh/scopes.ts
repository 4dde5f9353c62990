import type { Context } from '@deepseek-ai/cordis'
import type { JobRegistry, JobScope } from '../../../actors/index.js'
import { dshScope } from './peers.js'

/** One scope of ours for each of dsh's, made on demand. */
export class Scopes {
  readonly #byKey = new WeakMap<object, JobScope>()

  constructor(readonly registry: JobRegistry) {}

  /** Undefined for a context outside every scope. */
  of(ctx: Context): JobScope | undefined {
    return this.#ofKey(dshScope.scopeOf(ctx))
  }

  #ofKey(key: object | undefined): JobScope | undefined {
    if (key === undefined) return undefined
    let scope = this.#byKey.get(key)
    if (!scope) {
      // dsh can give a scope another parent at any time, and tells nobody.
      scope = this.registry.createScope(() => this.#ofKey(dshScope.scopeParentOf(key)))
      this.#byKey.set(key, scope)
    }
    return scope
  }
}
