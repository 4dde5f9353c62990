import { JobError } from '../../../actors/index.js'
import type { Board } from './board.js'
import { tailOf, type Entry } from './entry.js'
import { logPage } from './log-page.js'
import { json, notFound, type Question, type Reply, type Route } from './route.js'
import type { Activity, HostView } from './wire.js'

const done: Reply = { status: 204 }
const longestWaitMs = 4000

/** The requests that wire.ts describes. */
export function routesFor(board: Board, host: HostView): Route {
  return async (question) => {
    const { method, path, query } = question
    const signal = patienceOf(question)
    const since = numberIn(query, 'since')
    if (method === 'GET' && path === 'host') return json(host)
    if (method === 'GET' && path === 'activity') return json(await activityOf(board.live()))
    if (method === 'GET' && path === 'jobs') {
      if (since === board.version) await board.changed(signal)
      return json(board.since(since ?? 0))
    }

    const entry = board.get(Number(query.get('job')))
    if (!entry) return notFound
    const { jobs, owner } = (entry.isLive && entry.source) || {}
    switch (`${method} ${path}`) {
      case 'GET job':
        while (entry.isLive && !signal.aborted) await board.changed(signal)
        return json(entry.view)
      case 'GET log': {
        const [offset, tail] = [numberIn(query, 'offset'), numberIn(query, 'tail')]
        return json(await logPage(entry, { offset, tail, raw: query.has('raw'), signal }))
      }
      case 'GET output': {
        const held = entry.read()
        const output = held ? tailOf(held, 2000, 128 * 1024) : entry.lastOutput!
        return output.size === since ? done : json(output)
      }
      case 'POST stop':
        // Not a kill, so that the owner is told.
        jobs?.interrupt(entry.view.id, owner, 'stopped by a person')
        return done
      case 'POST input':
        if (!jobs) throw new JobError('input-refused', `job ${entry.view.id} has already finished`)
        jobs.input(entry.view.id, question.body, owner, { close: query.has('close') })
        return done
      default:
        return notFound
    }
  }
}

function numberIn(query: URLSearchParams, name: string): number | undefined {
  const text = query.get(name) ?? ''
  return /^\d{1,15}$/.test(text) ? Number(text) : undefined
}

/** Aborts when the asker will wait no longer for news. */
function patienceOf({ query, signal }: Question): AbortSignal {
  const waitMs = Math.min(numberIn(query, 'wait') ?? 0, longestWaitMs)
  if (waitMs === 0) return AbortSignal.abort()
  const over = new AbortController()
  setTimeout(() => over.abort(), waitMs).unref()
  signal.addEventListener('abort', () => over.abort(), { signal: over.signal })
  return over.signal
}

async function activityOf(entries: Entry[]): Promise<Activity[]> {
  if (entries.length === 0) return []
  const { listeningPorts } = await import('../../process/listeners.js')
  const holders = listeningPorts()
  return entries
    .filter(({ isLive }) => isLive)
    .map((entry) => {
      const { jobs, owner } = entry.source!
      const ports = holders.flatMap(({ pid, ports: its }) =>
        jobs.hasProcess(entry.view.id, pid, owner) ? its : [],
      )
      const lastLine = tailOf(entry.read()!, 10, 2048).text.trimEnd().split('\n').at(-1)!
      return { key: entry.view.key, ports: [...new Set(ports)].sort((a, b) => a - b), lastLine }
    })
}
