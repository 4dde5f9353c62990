import type { InspectionEvent } from 'xstate'
import { shareJobs, type ShareOptions } from '../control/share.js'

/** Shares a host's jobs, and for `--inspect` serves their page too. Neither keeps the process alive. */
export async function observerFor(page: boolean | undefined, options: ShareOptions = {}) {
  const sharing = await shareJobs(options)
  const inspector = page ? await (await import('../inspector/index.js')).startInspector() : undefined
  return (event: InspectionEvent): void => {
    sharing.inspect(event)
    inspector?.inspect(event)
  }
}
