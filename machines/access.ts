/** What access depends on, for the caller and for the owner of a job. */
export interface Standing {
  /** The holder of unowned jobs has no id. */
  readonly id: string | undefined
  /** What the handles of one id share. The owner of a job's own jobs shares it with nobody. */
  readonly lineage: { readonly latest: unknown }
}

/** Whether the caller reaches the jobs of `owner`. Handles are compared by identity, so a copy is nobody. */
export function mayTouch(caller: Standing | undefined, owner: Standing): boolean {
  return (
    owner.id === undefined || caller === owner || (caller !== undefined && caller === owner.lineage.latest)
  )
}

/** The scopes whose controllers and listeners serve an owner under `scope`, from the outermost inwards. */
export function scopesServing<Scope extends { readonly parent: Scope | undefined }>(scope: Scope): Scope[] {
  const chain = [scope]
  for (let outer = scope.parent; outer && !chain.includes(outer); outer = outer.parent) chain.push(outer)
  return chain.reverse()
}
