import { setTimeout as nextTurn } from 'node:timers/promises'
import { createBrowserInspector, createBrowserReceiver } from '@statelyai/inspect'
import { createActor, setup, toPromise } from 'xstate'
import { createJobRegistry, fromJob } from 'xstate-jobs'

// A browser has these windows already. They are made here so that the example also runs in Node.
function createWindow(more: object): object {
  const events = new EventTarget()
  const postMessage = (data: unknown) => events.dispatchEvent(new MessageEvent('message', { data }))
  return Object.assign(events, { postMessage }, more)
}
const page = createWindow({ open: () => popup, requestIdleCallback: setTimeout })
const popup: object = createWindow({ opener: page })
Object.assign(globalThis, { window: page })

const lint = {
  kind: 'bash' as const,
  label: 'Lint the project',
  run: () => ({
    cancel() {},
    done: Promise.resolve({ status: 'completed' } as const),
  }),
}

const { inspect } = createBrowserInspector()

const jobs = createJobRegistry()
const release = setup({ actors: { lint: fromJob(() => lint, { registry: jobs }) } }).createMachine({
  id: 'release',
  initial: 'linting',
  states: { linting: { invoke: { id: 'lint', src: 'lint', onDone: 'linted' } }, linted: { type: 'final' } },
})
const actor = createActor(release, { inspect }).start()

// Stately's own receiver stands in for its page.
const paths = new Map<string | undefined, string[]>()
createBrowserReceiver({ window: popup }).subscribe((event) => {
  if (event.type === '@xstate.actor')
    paths.set(event.sessionId, [...(paths.get(event.parentId) ?? []), event.name])
})
await toPromise(actor)
await nextTurn()
console.log([...paths.values()].at(-1)?.join(' > ')) // prints: release > lint > bash-1

await jobs.dispose()
