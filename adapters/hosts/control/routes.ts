import { JobError } from '../../../actors/index.js'
import { lastLineOf } from '../../text/wording.js'
import type { Board } from './board.js'
import type { Entry } from './entry.js'
import { logDownload, logLines, logMatches, logPage } from './log-page.js'
import { done, json, notFound, numberIn, stoppedByPerson, type Question, type Route } from './route.js'
import { screenUpdate } from './screen-update.js'
import type { Activity, ActorsUpdate, HostNews, HostView } from './wire.js'

const longestWaitMs = 4000

/** The requests that wire.ts describes. */
export function routesFor(board: Board, host: HostView): Route {
  return async (question) => {
    const { method, path, query } = question
    const signal = patienceOf(question)
    const since = numberIn(query, 'since')
    const entry = board.get(Number(query.get('job')))
    switch (`${method} ${path}`) {
      case 'GET host': {
        if (since !== undefined && since === board.version) await board.changed(signal)
        const news: HostNews = { ...host, version: board.version, ...(board.isEnding && { ending: true }) }
        return json(news)
      }
      case 'GET jobs':
        if (since !== undefined && !signal.aborted && since === board.version) await board.changed(signal)
        return json(board.since(since ?? 0))
      case 'GET activity':
        return json(await activityOf(board.live()))
      case 'GET actors': {
        const { nodes, more, owner, starter } = board.actors(entry)
        const actors = nodes.map(({ view }) => view)
        return json({
          actors,
          more,
          owner: owner?.view.key,
          starter: starter?.view.key,
        } satisfies ActorsUpdate)
      }
      case 'GET chart': {
        const node = board.actors(entry).nodes.find(({ view }) => view.key === numberIn(query, 'actor'))
        return node ? json(node.chart) : notFound
      }
    }

    if (!entry) return notFound
    // Nothing can be done here for a job that has been let go of, and its view says so.
    if (entry.view.detached && method === 'POST') return json(entry.view)
    const { jobs, owner } = (entry.isLive && entry.source) || {}
    switch (`${method} ${path}`) {
      case 'GET job':
        while (entry.isLive && !signal.aborted) await board.changed(signal)
        return json(entry.view)
      case 'GET log':
        return json(await logPage(entry, query, signal))
      case 'GET lines':
        return json(await logLines(entry, query, signal))
      case 'GET matches':
        return json(await logMatches(entry, query, signal))
      case 'GET download':
        return logDownload(entry)
      case 'GET screen':
        return entry.view.terminal
          ? json(await screenUpdate(entry, numberIn(query, 'offset'), signal))
          : notFound
      case 'POST stop':
        // Not a kill, so that the owner is told.
        jobs?.interrupt(entry.view.id, owner, stoppedByPerson)
        return done
      case 'POST input':
        if (!jobs) throw new JobError('input-refused', `job ${entry.view.id} has already finished`)
        jobs.input(entry.view.id, question.body, owner, { close: query.has('close') })
        // On a terminal that is only Ctrl-D, after which typing can go on.
        if (query.has('close') && !entry.view.terminal && entry.isLive) {
          entry.view.inputClosed = true
          board.refresh(entry)
        }
        return done
      case 'POST resize': {
        if (!jobs) throw new JobError('input-refused', `job ${entry.view.id} has already finished`)
        const [columns = 0, rows = 0] = ['columns', 'rows'].map((name) => numberIn(query, name))
        jobs.resize(entry.view.id, { columns, rows }, owner)
        board.refresh(entry)
        return done
      }
      default:
        return notFound
    }
  }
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
  const { vitalsOf } = await import('../../process/vitals.js')
  const live = entries.filter(({ isLive }) => isLive)
  const lastLines = live.map((entry) => lastLineOf((end) => entry.read()!.peek(end)))
  const vitals = await vitalsOf(live.map(({ source, view }) => ({ ...source!, id: view.id })))
  return live.map(({ view }, index) => ({ key: view.key, ...vitals[index]!, lastLine: lastLines[index]! }))
}
