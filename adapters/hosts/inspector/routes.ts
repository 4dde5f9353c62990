import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { builtFile } from '../../package/built-file.js'
import { json, notFound, type Reply, type Route } from '../control/route.js'
import type { StatelyFeed } from './stately-feed.js'

const pageFolder = builtFile('adapters/hosts/inspector/page')
const fileTypes = { html: 'text/html', css: 'text/css', js: 'text/javascript', json: 'application/json' }

/** A host's routes, with the page's files and the feed for Stately's viewer. */
export function withPage(host: Route, feed: StatelyFeed): Route {
  return (question) => {
    const { method, path, query } = question
    const since = /^\d+$/.test(query.get('since') ?? '') ? Number(query.get('since')) : undefined
    if (method !== 'GET') return host(question)
    if (path === 'stately') return json(feed.since(since))
    return /^\w+$/.test(path) ? host(question) : pageFile(path || 'index.html')
  }
}

async function pageFile(name: string): Promise<Reply> {
  const extension = /^[\w-]+\.(html|css|js|json)$/.exec(name)?.[1] as keyof typeof fileTypes | undefined
  const body = extension && (await readFile(join(pageFolder, name)).catch(() => undefined))
  return body ? { status: 200, type: fileTypes[extension], body } : notFound
}
