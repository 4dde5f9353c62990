import { scopesServing } from '../../machines/access.js'
import type { JobDoneListener, JobsChangedListener, Undo } from '../../machines/contract/owner.js'
import { rules } from '../../machines/validation.js'
import { checked } from '../job-error.js'

interface Registered {
  controller: string
  'job-done': JobDoneListener
  'jobs-changed': JobsChangedListener
}

export type Role = keyof Registered

/** Boxed, so that the same listener or name can be registered twice and undone once. */
export interface Registration<Value> {
  /** Undefined once the registration is undone, even halfway through an announcement. */
  value: Value | undefined
}

/** Controllers and listeners for a group of owners. The registry is the root scope, and each owner a leaf. */
export class Scope {
  #tables: { [R in Role]?: Set<Registration<Registered[R]>> } | undefined = {}

  readonly #parent: Scope | (() => Scope) | undefined
  readonly #root: Scope

  constructor(parent: Scope | undefined)
  constructor(findParent: () => Scope, root: Scope)
  constructor(parent: Scope | (() => Scope) | undefined, root?: Scope) {
    this.#parent = parent
    this.#root = root ?? (parent instanceof Scope ? parent.#root : this)
  }

  get parent(): Scope | undefined {
    return typeof this.#parent === 'function' ? this.#parent() : this.#parent
  }

  register<R extends Role>(role: R, value: Registered[R]): Undo {
    if (role === 'controller') checked('controller name', value, rules.string)
    else checked('listener', value, rules.function)
    const registration: Registration<Registered[R]> = { value }
    const tables: { [K in R]?: Set<typeof registration> } = this.#tables ?? {}
    const table = (tables[role] ??= new Set()).add(registration)
    return () => {
      registration.value = undefined
      table.delete(registration)
    }
  }

  hasController(): boolean {
    return this.#chain().some((scope) => scope.#tables?.controller?.size)
  }

  /** What serves an owner under this scope right now: outer scopes first, each in the order of registration. */
  serving<R extends Role>(role: R): Registration<Registered[R]>[] {
    const found: Registration<Registered[R]>[] = []
    for (const scope of this.#chain()) {
      for (const registration of scope.#tables?.[role] ?? []) found.push(registration)
    }
    return found
  }

  dispose(): void {
    for (const table of Object.values(this.#tables ?? {})) {
      for (const registration of table) registration.value = undefined
    }
    this.#tables = undefined
  }

  #chain(): Scope[] {
    const chain = scopesServing<Scope>(this)
    // Parents that form a cycle never lead to the root, which serves everyone all the same.
    return chain[0] === this.#root ? chain : [this.#root, ...chain]
  }
}
