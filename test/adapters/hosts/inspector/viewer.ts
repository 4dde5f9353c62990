import { eventually } from '../../../support/processes.js'

export const address = /http:\/\/127\.0\.0\.1:\d+\/[\da-f]{48}\//

/** Asks an inspector what its page would ask. */
export function viewerAt(url) {
  const get = async (path) => (await fetch(url + path)).json()
  const list = async () => (await get('jobs')).jobs
  return {
    get,
    list,
    output: (key) => get(`log?job=${key}`),
    stop: (key) => fetch(`${url}stop?job=${key}`, { method: 'POST' }),
    untilStatuses: (...statuses) =>
      eventually(async () => (await list()).map(({ status }) => status)).toEqual(statuses),
  }
}
