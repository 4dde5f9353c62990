// Notices, and the count of how often each ending is told.
import type { Endings } from 'xstate-jobs'
import { choose, isLive, pick, rootOf, type Handle } from './facts.js'
import type { Host } from './host.js'
import type { Command } from './programs.js'

export function openNotices(host: Host, handle: Handle, { variant, inside = [] }: Command): void {
  const turns = [...inside]
  const wake = (batch: Endings) => {
    checkIsNews(host, batch)
    host.perform(host, turns.splice(0, 1), 'a wake')
    const manner = choose(variant, 'returns', 'is slow', 'is slow', 'throws')
    if (manner === 'returns') return countAsTold(host, handle, batch)
    if (manner === 'throws') throw new Error('a wake threw on purpose')
    return new Promise<void>((resolve, reject) => {
      host.settlers.push((succeeds) => {
        const isEvicted = batch.some((snapshot) => host.jobOf(snapshot).story.includes('removed'))
        // A host that has shut down can record no delivery, so it makes none.
        const delivers = succeeds && !host.isClosing
        const isOpen = !handle.owner!.signal.aborted
        host.meet(`a wake ${delivers ? 'succeeds' : 'fails'} after an eviction`, isEvicted && isOpen)
        if (delivers) resolve(countAsTold(host, handle, batch))
        else reject(new Error('a wake failed on purpose'))
      })
    })
  }
  const notices = host.registry.openNotices(handle.owner!, { wake, maxWakes: 5 })
  const take = () => {
    const batch = notices.take()
    if (batch) checkIsNews(host, batch)
    if (batch) countAsTold(host, handle, batch)
    return batch
  }
  host.notices.push({ ...notices, take })
}

export function useNotices(host: Host, { target, variant }: Command): void {
  const notices = pick(host.notices, target)
  const method = choose(
    variant,
    'take',
    'take',
    'take',
    'busy',
    'idle',
    'idle',
    'personSpoke',
    'close',
    'hold',
    'flag',
  )
  if (!notices) return
  if (method === 'hold') host.undos.push(notices.hold())
  else if (method === 'flag') notices.flag(host.jobs.findLast(isLive)?.id ?? 'bash-0', () => true)
  else notices[method]()
}

/** Takes all that each open owner is still owed. By then every ending of its jobs must be accounted for. */
export function checkAllAreTold(host: Host): void {
  for (const handle of host.handles) {
    if (handle.shareOf || handle.owner!.signal.aborted) continue
    openNotices(host, handle, { type: 'openNotices', target: 0, variant: 0 })
    while (host.notices.at(-1)!.take());
    const jobs = host.jobs.filter((job) => job.handle && rootOf(job.handle) === handle)
    for (const job of jobs.filter(({ story }) => story.includes('ended'))) {
      host.check(job.reportedBy || job.tellings.length > 0, 'each ending is told', job)
    }
    const dropped = jobs.filter(({ tellings }) => tellings.includes('dropped'))
    host.check(handle.droppedTold === dropped.length, 'each dropped ending is counted once')
  }
}

function checkIsNews(host: Host, batch: Endings): void {
  for (const job of batch.map(host.jobOf)) {
    host.check(job.reportedBy !== 'command', 'no notice tells of an ending that was reported', job)
  }
}

function countAsTold(host: Host, handle: Handle, batch: Endings): void {
  for (const job of batch.map(host.jobOf)) {
    job.tellings.push('told')
    host.meet('a later host tells of an ending', job.story[0] === 'stored')
  }
  handle.droppedTold += batch.dropped ?? 0
  host.meet('a notice counts a dropped ending', batch.dropped)
}
