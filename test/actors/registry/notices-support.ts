import { createVirtualClock } from 'xstate-jobs/testing'
import { setUp } from '../../support/core.js'
import { begin } from './support.js'

export const idsOf = (batch) => batch?.map(({ id }) => id)

/** `open` makes notices whose wakes are listed in `wakes`, and then do `onWake`. */
export function stage(options = {}) {
  const clock = createVirtualClock()
  const { jobs, owner, warnings } = setUp({ clock, ...options })
  const open = (onWake = (_batch): unknown => undefined, whose = owner, more = {}) => {
    const wakes = []
    const wake = (batch) => (wakes.push(idsOf(batch)), onWake(batch))
    return { wakes, ...jobs.openNotices(whose, { wake, ...more }) }
  }
  const end = async (count = 1, whose = owner) => {
    const ids = []
    while (ids.length < count) {
      const { id, settle } = begin(jobs, whose)
      await settle()
      ids.push(id)
    }
    return ids
  }
  return { jobs, owner, warnings, clock, open, end, later: () => clock.advance(60_000) }
}
