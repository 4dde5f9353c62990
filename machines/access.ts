/** What access depends on, for the caller and for the owner of a job. */
export interface Standing {
  /** The holder of unowned jobs has no id. */
  readonly id: string | undefined
  readonly phase: 'active' | 'disposing' | 'disposed'
  /** A later handle has taken this id. */
  readonly replaced: boolean
}

/** Whether the caller reaches the jobs of `owner`. Handles are compared by identity, so a copy is nobody. */
export function mayTouch(caller: Standing | undefined, owner: Standing): boolean {
  if (owner.id === undefined) return true
  if (caller === undefined || caller.phase === 'disposed') return false
  return caller === owner || (!caller.replaced && caller.id === owner.id)
}

export function mayStart(owner: Standing | undefined): boolean {
  return owner?.phase === 'active' && !owner.replaced
}

/** The scopes whose controllers and listeners serve an owner under `scope`, from the outermost inwards. */
export function scopesServing<Scope extends { readonly parent: Scope | undefined }>(scope: Scope): Scope[] {
  const chain = [scope]
  for (let outer = scope.parent; outer && !chain.includes(outer); outer = outer.parent) chain.push(outer)
  return chain.reverse()
}
