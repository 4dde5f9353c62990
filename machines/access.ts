/** What access depends on, both for the caller and for the owner of a job. */
export interface OwnerIdentity {
  /** The holder of unowned jobs has no id. */
  readonly id: string | undefined
  /** The handles that have this id. The owner of a job's own jobs is alone among them. */
  readonly sameId: { readonly latest: unknown }
}

/** Whether the caller reaches the jobs of `owner`. Handles are compared by identity, so a copy reaches nothing. */
export function mayReach(caller: OwnerIdentity | undefined, owner: OwnerIdentity): boolean {
  return (
    owner.id === undefined || caller === owner || (caller !== undefined && caller === owner.sameId.latest)
  )
}

/** The scopes whose controllers and listeners serve an owner under `scope`, from the outermost inwards. */
export function scopesServing<Scope extends { readonly parent: Scope | undefined }>(scope: Scope): Scope[] {
  const chain = [scope]
  for (let outer = scope.parent; outer && !chain.includes(outer); outer = outer.parent) chain.push(outer)
  return chain.reverse()
}
