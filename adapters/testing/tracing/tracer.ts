// The process-wide hooks, which are in place only while some check runs.
import { createHook, executionAsyncResource } from 'node:async_hooks'
import type { ChildProcess } from 'node:child_process'
import { subscribe, unsubscribe } from 'node:diagnostics_channel'
import type { ClientRequest } from 'node:http'
import type { Socket } from 'node:net'
import type { Worker } from 'node:worker_threads'
import { processResource, workerResource } from './children.js'
import { contextOf, handDown, here, type Context, type Opening } from './context.js'
import { traceDeeds } from './deeds.js'
import { traceFiles } from './files.js'
import { handleResource, handleTypes, letGo, type Handle } from './handles.js'
import { fetchResource, httpResource, progressOf, type FetchRequest } from './requests.js'
import type { Resource } from './resource.js'
import { timerResource, type Timer } from './timers.js'
import { catchUncaught } from './uncaught.js'

let checks = 0
let stop: () => void

export async function withTracing<Result>(check: () => Promise<Result>): Promise<Result> {
  if (checks++ === 0) stop = start()
  try {
    return await check()
  } finally {
    if (--checks === 0) stop()
  }
}

function start(): () => void {
  // Node opens these at their first use, which may be the work's.
  for (const stream of ['stdout', 'stderr']) Reflect.get(process, stream)
  const undos = [traceCallbacks(), traceChannels(), traceFiles(), traceDeeds()]
  return () => undos.forEach((undo) => undo())
}

function open(make: (opening: Opening) => Resource, context = contextOf()): Resource | undefined {
  const resource = context && make(here(context))
  if (resource) context.witness.opened(resource)
  return resource
}

function traceCallbacks(): () => void {
  const timers = new WeakMap<object, Resource | undefined>()
  const microtasks = new WeakSet<object>()
  /** By async id, which is all that an accepted connection knows of its server. */
  const servers = new Map<number, Context>()
  /** Node leaves a microtask's context before it reports what that threw. */
  let justLeft: Context | undefined

  const hook = createHook({
    init(id, type, triggerId, created: object) {
      const isHandle = handleTypes[type] !== undefined
      const context = contextOf() ?? (isHandle ? servers.get(triggerId) : undefined)
      handDown(context, created)
      if (type === 'Microtask') microtasks.add(created)
      if (type === 'Timeout')
        timers.set(
          created,
          open((at) => timerResource(created as Timer, at)),
        )
      if (!isHandle) return
      const { handle = created as Handle } = created as { handle?: Handle }
      letGo(handle)
      const resource = open((at) => handleResource(type, handle, at), context)
      if (resource?.kind === 'server') servers.set(id, contextOf(created)!)
    },
    before() {
      justLeft = undefined
      const context = contextOf()
      // The kit's own calls into the producer have no origin.
      if (context?.origin) context.witness.did('callbacks')
      timers.get(executionAsyncResource())?.onCallback?.()
    },
    after() {
      justLeft = microtasks.has(executionAsyncResource()) ? contextOf() : undefined
    },
  }).enable()
  const release = catchUncaught((promise) => (promise ? contextOf(promise) : (contextOf() ?? justLeft)))
  return () => (release(), void hook.disable())
}

function traceChannels(): () => void {
  type Fetch = { request: FetchRequest; socket: Socket }
  const listeners = Object.entries({
    child_process: ({ process }: { process: ChildProcess }) => open((at) => processResource(process, at)),
    worker_threads: ({ worker }: { worker: Worker }) => open((at) => workerResource(worker, at)),
    'http.client.request.start': ({ request }: { request: ClientRequest }) =>
      open((at) => httpResource(request, at)),
    'undici:request:create': ({ request }: Fetch) => open((at) => fetchResource(request, at)),
    'undici:client:sendHeaders': ({ request, socket }: Fetch) => progressOf(request)?.send(socket),
    'undici:request:trailers': ({ request }: Fetch) => progressOf(request)?.end('answered'),
    'undici:request:error': ({ request }: Fetch) => progressOf(request)?.end('aborted'),
  }) as [string, (message: unknown) => void][]
  for (const [name, listener] of listeners) subscribe(name, listener)
  return () => listeners.forEach(([name, listener]) => unsubscribe(name, listener))
}
