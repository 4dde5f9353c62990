import { listed, type Referee } from './referee.js'
import type { Resource } from './tracing/resource.js'
import { comesWithin, holdsWithin } from './waits.js'
import type { WatchedWork } from './watched-work.js'

/**
 * Keeps a timer from firing until the work has ended or the time is up. It resolves once the timer has had its turn
 * again, for the kit's delay must not count against the work.
 */
export async function hold<Input>(
  { settleWithinMs }: Referee<Input>,
  wait: Resource | undefined,
  work: WatchedWork,
  limitMs: number,
  beforeRelease?: () => void,
): Promise<void> {
  const release = wait?.hold?.()
  if (!wait || !release) return
  await comesWithin(limitMs, work.ended)
  if (!work.outcome) beforeRelease?.()
  release()
  await holdsWithin(settleWithinMs, () => Boolean(work.outcome) || !wait.isOpen())
}

/** Work may take its time over a failure, as long as it has something open, other than a heartbeat, to wake it. */
export async function expectRecovery<Input>(referee: Referee<Input>, work: WatchedWork): Promise<void> {
  const { ledger, settleWithinMs } = referee
  const { failed, all: earlier } = ledger
  if (!failed) return
  const triedAgain = () =>
    ledger.all.slice(earlier.length).some((one) => one.describe() === failed.describe())
  if (await holdsWithin(settleWithinMs, () => Boolean(work.outcome) || triedAgain())) return
  const canGoOn = () => Boolean(work.outcome) || ledger.held.some(({ repeats }) => !repeats)
  if (await holdsWithin(settleWithinMs, canGoOn)) return
  const observed = `done stayed pending, with nothing left to wait for, after a failure of:${listed([failed])}`
  referee.broke('settlesAfterFault', observed)
}
