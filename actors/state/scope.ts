import { scopesServing } from '../../machines/access.js'
import type { Undo } from '../../machines/contract/owner.js'

/**
 * `listeners` hear of every change. `ownerListeners` hear only of endings, and last, so that they can tell the owner.
 */
export type Stage = 'listeners' | 'ownerListeners'

type Registered<Change> = Record<Stage, (change: Change) => unknown> & { controllers: string }
type Role = Stage | 'controllers'

/** Boxed, so that the same listener or name can be registered twice and undone once. */
interface Registration<Value> {
  /** Undefined once the registration is undone, even halfway through an announcement. */
  value: Value | undefined
}

/** Controllers and listeners for a group of owners. The registry is the root scope, and each owner a leaf. */
export class Scope<Change> {
  #tables: { [R in Role]?: Set<Registration<Registered<Change>[R]>> } | undefined = {}

  readonly #parent: Scope<Change> | (() => Scope<Change>) | undefined
  readonly #root: Scope<Change>

  constructor(parent: Scope<Change> | undefined)
  constructor(findParent: () => Scope<Change>, root: Scope<Change>)
  constructor(parent: Scope<Change> | (() => Scope<Change>) | undefined, root?: Scope<Change>) {
    this.#parent = parent
    this.#root = root ?? (parent instanceof Scope ? parent.#root : this)
  }

  get parent(): Scope<Change> | undefined {
    return typeof this.#parent === 'function' ? this.#parent() : this.#parent
  }

  register<R extends Role>(role: R, value: Registered<Change>[R]): Undo {
    const registration: Registration<Registered<Change>[R]> = { value }
    const tables = (this.#tables ?? {}) as { [K in R]?: Set<typeof registration> }
    const table = (tables[role] ??= new Set()).add(registration)
    return () => {
      registration.value = undefined
      table.delete(registration)
    }
  }

  hasController(): boolean {
    return this.#chain().some((scope) => scope.#tables?.controllers?.size)
  }

  /** The registrations of this scope and of all above it: outer scopes first, each in the order of registration. */
  serving<R extends Role>(role: R): Registration<Registered<Change>[R]>[] {
    const found: Registration<Registered<Change>[R]>[] = []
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

  #chain(): Scope<Change>[] {
    const chain = scopesServing<Scope<Change>>(this)
    // Parents that form a cycle never lead to the root, which serves everyone all the same.
    return chain[0] === this.#root ? chain : [this.#root, ...chain]
  }
}
