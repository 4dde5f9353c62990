import { siteOf, type Resource } from './tracing/resource.js'
import { holdsWithin } from './waits.js'

/** So many runs that each leave one more. */
export const runsThatMakeAPile = 3

/**
 * What runs left in the background, where it keeps no process alive. Jobs may share such a thing, so it is a leak
 * only if it piles up.
 */
export class Leftovers {
  readonly #bySite = new Map<string, Resource[]>()
  readonly #piled = new Set<string>()

  /** The number of places that have left something. */
  get sites(): number {
    return this.#bySite.size
  }

  hasPiledUp = (resource: Resource): boolean => this.#piled.has(siteOf(resource))

  /** Takes what one run left, and gives the first of it that piles up. */
  async add(left: Resource[], patienceMs: number): Promise<Resource | undefined> {
    for (const [site, resource] of new Map(left.map((one) => [siteOf(one), one]))) {
      const pile = this.#piled.has(site) ? [resource] : [...(this.#bySite.get(site) ?? []), resource]
      this.#bySite.set(site, pile)
      const tooMany = this.#piled.has(site) ? 1 : runsThatMakeAPile
      const isSmall = () => pile.filter((one) => one.isOpen() || one.ranOut?.()).length < tooMany
      if (await holdsWithin(resource.kind === 'timer' ? 0 : patienceMs, isSmall)) continue
      this.#piled.add(site)
      return resource
    }
    return undefined
  }
}
