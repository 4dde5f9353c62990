import { createBrowserInspector, createBrowserReceiver } from '@statelyai/inspect'
import { setTimeout } from 'node:timers/promises'

/** A window that gets a clone of each message, as a browser's does. */
function openWindow(opener?) {
  const window = new EventTarget()
  const postMessage = (data) =>
    window.dispatchEvent(new MessageEvent('message', { data: structuredClone(data) }))
  return Object.assign(window, { opener, postMessage })
}

/** Stately's inspector with its default options. Its own receiver stands in for the hosted page. */
export function openStately() {
  const page = openWindow()
  const popup = openWindow(page)
  const { inspect } = createBrowserInspector({ window: Object.assign(page, { open: () => popup }) })
  const events = []
  createBrowserReceiver({ window: popup }).subscribe((event) => events.push(event))
  return {
    inspect,
    events,
    /** Each actor so far, with its `path` of names from the root and its latest snapshot. */
    async actors() {
      // The inspector sends each event from a timer, and timers fire in order.
      await setTimeout()
      const actors = new Map()
      for (const { type, sessionId, parentId, name, definition, snapshot } of events) {
        if (type === '@xstate.snapshot') actors.get(sessionId).snapshot = snapshot
        if (type !== '@xstate.actor') continue
        const path = [...(actors.get(parentId)?.path ?? []), name]
        actors.set(sessionId, { name, path, definition })
      }
      return [...actors.values()]
    },
  }
}
