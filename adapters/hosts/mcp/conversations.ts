import type { Owner } from '../../../actors/index.js'
import { internalsOf } from '../../../actors/internal.js'
import type { JobToolsOptions } from '../tools/index.js'
import { Conversation, isConversationsOwner, ownerIdOf } from './conversation.js'

/** The conversations on one connection. Each has an owner of its own. */
export class Conversations {
  /** It is made before any client has spoken, and serves the first conversation that does. */
  readonly first: Conversation
  readonly #others = new Map<string | undefined, Conversation>()
  /** As the server started. A running server takes over nothing, so a window that is restarted gets its jobs back. */
  readonly #leftBehind: Set<string>

  /** The options have the owner of the first. */
  constructor(readonly options: JobToolsOptions) {
    this.first = this.#open(options.owner)
    const store = internalsOf(options.jobs).runtime.journal?.store
    this.#leftBehind = new Set(store?.unheldOwnerIds?.().filter(isConversationsOwner))
  }

  get(id: string | undefined): Conversation {
    const isFirst = !this.first.hasBegun || this.first.id === id
    const conversation = isFirst ? this.first : (this.#others.get(id) ?? this.#add(id))
    conversation.begin(id)
    return conversation
  }

  #add(id: string | undefined): Conversation {
    // The first has the owner `mcp`, even where it has a name.
    const conversation = this.#open(this.options.jobs.createOwner(ownerIdOf(id ?? '')))
    this.#others.set(id, conversation)
    return conversation
  }

  #open(owner: Owner): Conversation {
    return new Conversation({ ...this.options, owner }, (ownId) => {
      // One that is resumed leaves the others' jobs for them to come back to.
      if (this.#leftBehind.delete(ownId)) return []
      const ownerIds = [...this.#leftBehind]
      this.#leftBehind.clear()
      return ownerIds
    })
  }
}
