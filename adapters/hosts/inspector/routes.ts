import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { builtFile } from '../../package/built-file.js'
import { json, notFound, numberIn, type Reply, type Route } from '../control/route.js'
import type { Gateway } from './gateway.js'
import type { StatelyFeed } from './stately-feed.js'
import type { HostsUpdate } from './wire.js'

const pageFolder = builtFile('adapters/hosts/inspector/page')
const fileTypes = {
  html: 'text/html',
  css: 'text/css',
  js: 'text/javascript',
  json: 'application/json',
  txt: 'text/plain',
}

/** The page's files, the requests that wire.ts describes, and the routes of the hosts. */
export function pageRoutes(gateway: Gateway, feed?: StatelyFeed): Route {
  return async (question) => {
    const { method, path, query, signal } = question
    if (method !== 'GET') return gateway.forward(question)
    if (path === 'stately' && feed) {
      const since = numberIn(query, 'since')
      if (query.has('wait')) await feed.passed(since, signal)
      return json(feed.since(since))
    }
    if (path === 'hosts') {
      const news = await gateway.news(query.get('since'), signal)
      return json({ ...news, isOwn: !!gateway.own, viewerUrl: feed?.viewerUrl } satisfies HostsUpdate)
    }
    return /^(?:[\w-]+\/)?\w+$/.test(path) ? gateway.forward(question) : pageFile(path || 'index.html')
  }
}

async function pageFile(name: string): Promise<Reply> {
  const extension = /^[\w-]+\.(html|css|js|json|txt)$/.exec(name)?.[1] as keyof typeof fileTypes | undefined
  const body = extension && (await readFile(join(pageFolder, name)).catch(() => undefined))
  return body ? { status: 200, type: fileTypes[extension], body } : notFound
}
