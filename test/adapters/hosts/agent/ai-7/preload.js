// Gives the hosts that tests spawn the AI SDK and its providers from this folder.
import { registerHooks } from 'node:module'

registerHooks({
  resolve: (id, context, next) =>
    next(id, /^(ai$|ai\/|@ai-sdk\/)/.test(id) ? { ...context, parentURL: import.meta.url } : context),
})
