import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { builtFile } from '../../package/built-file.js'
import type { Board } from './board.js'
import type { Reply, Route } from './server.js'
import type { StatelyFeed } from './stately-feed.js'

const pageFolder = builtFile('adapters/hosts/inspector/page')
const fileTypes = { html: 'text/html', css: 'text/css', js: 'text/javascript', json: 'application/json' }
const notFound: Reply = { status: 404, body: 'Not found.' }

/** The requests that wire.ts describes, and the page's files. */
export function routesFor(board: Board, feed: StatelyFeed): Route {
  return (method, path, query) => {
    const job = Number(query.get('job'))
    const since = /^\d+$/.test(query.get('since') ?? '') ? Number(query.get('since')) : undefined
    switch (`${method} ${path}`) {
      case 'GET jobs':
        return json(board.since(since ?? 0))
      case 'GET stately':
        return json(feed.since(since))
      case 'GET output': {
        const output = board.output(job)
        if (!output) return notFound
        return output.size === since ? { status: 204 } : json(output)
      }
      case 'POST stop':
        return board.stop(job) ? { status: 204 } : notFound
      default:
        return method === 'GET' ? pageFile(path || 'index.html') : notFound
    }
  }
}

function json(value: unknown): Reply {
  return { status: 200, type: fileTypes.json, body: JSON.stringify(value) }
}

async function pageFile(name: string): Promise<Reply> {
  const extension = /^[\w-]+\.(html|css|js|json)$/.exec(name)?.[1] as keyof typeof fileTypes | undefined
  const body = extension && (await readFile(join(pageFolder, name)).catch(() => undefined))
  return body ? { status: 200, type: fileTypes[extension], body } : notFound
}
