import type { InspectionEvent } from 'xstate'
import { flag, passedOn } from '../../options/fields.js'
import { invalid, optional, schemaOf } from '../../options/schema.js'
import { openOwnHost, type OwnHost } from '../control/own-host.js'
import { Gateway } from './gateway.js'
import { pageRoutes } from './routes.js'
import { serveLocally } from './server.js'
import { StatelyFeed } from './stately-feed.js'

export interface InspectorOptions {
  /** The port to listen on, at 127.0.0.1. Default: any free port. */
  port?: number | undefined
  /** Does not print the page's address on stderr. Default: `false`. */
  quiet?: boolean | undefined
  /** The address that the button "Open Stately's viewer" loads. Default: `https://stately.ai/inspect`. */
  viewerUrl?: string | undefined
}

const statelyViewer = 'https://stately.ai/inspect'

const schema = schemaOf<InspectorOptions>(optional({ port: passedOn, quiet: flag, viewerUrl: passedOn }))

export interface Inspector extends AsyncDisposable {
  /** The page's address. Whoever has it can read, stop and type into every job. */
  readonly url: string
  /** Pass it as `inspect` to `createJobRegistry`, `createActor` or `createAgent`. */
  inspect(this: void, event: InspectionEvent): void
  /** Gives open pages up to 3 s to fetch the last news, and then stops serving. */
  close(this: void): Promise<void>
}

/**
 * Serves a page that shows the jobs of every registry and machine that you give the result's `inspect` to. It does
 * not keep the process alive. It rejects if the port is in use.
 */
export async function startInspector(options: InspectorOptions = {}): Promise<Inspector> {
  schema.check(options)
  const { port = 0, viewerUrl = statelyViewer } = options
  if (!/^https?:\/\//.test(viewerUrl) || !URL.canParse(viewerUrl)) {
    throw invalid('viewerUrl', `an http or https URL, got ${viewerUrl}`)
  }
  // Node would take any other text for the path of a Unix socket.
  if (!/^\d+$/.test(String(port)) || port > 65_535) {
    throw invalid('port', `a whole number from 0 to 65535, got ${port}`)
  }
  const host = openOwnHost(process.cwd())
  return inspectHost(host, options).catch(async (error: unknown) => {
    await host.end()
    throw error
  })
}

export async function inspectHost(host: OwnHost, options: InspectorOptions = {}): Promise<Inspector> {
  const { port = 0, quiet = false, viewerUrl = statelyViewer } = options
  const feed = new StatelyFeed(viewerUrl)
  const gateway = new Gateway({ current: () => ({ hosts: [host], problems: [] }), doubt() {} }, host)
  const server = await serveLocally(port, pageRoutes(gateway, feed), new URL(viewerUrl).origin)
  if (!quiet) process.stderr.write(`xstate-jobs: inspector at ${server.url}\n`)

  let isOpen = true
  const close = async (): Promise<void> => {
    await host.end()
    isOpen = false
    gateway.close()
    await server.close()
  }
  const inspect = (event: InspectionEvent): void => {
    host.inspect(event)
    if (isOpen) feed.observe(event)
  }
  return { url: server.url, inspect, close, [Symbol.asyncDispose]: close }
}
