import { isTerminal, type JobStatus } from './contract/job.js'

export type Announcement = 'commit' | 'free-slot' | 'release-waiters' | 'jobs-changed' | 'job-done'

const whileLive: readonly Announcement[] = ['jobs-changed']

// `job-done` is last because its listener may open a model turn, which must find everything else in place.
const atSettlement: readonly Announcement[] = [
  'commit',
  'free-slot',
  'release-waiters',
  'jobs-changed',
  'job-done',
]

/** What follows, in order, once a job's actor has taken an event and is in `status`. */
export function announcementsFor(status: JobStatus): readonly Announcement[] {
  return isTerminal(status) ? atSettlement : whileLive
}
