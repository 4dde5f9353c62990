import type { JobView, OutputUpdate } from '../../control/wire.js'
import { find, setText } from './dom.js'
import { isLive } from './format.js'
import { ask, poll } from './host.js'

const box = find('#output')
const text = box.appendChild(new Text())
const follow = find('#follow')
let shownKey: number | undefined
let lastTop = 0
let latest: OutputUpdate | undefined
let stopPolling: (() => void) | undefined

box.addEventListener('scroll', () => {
  const wasFollowing = follow.hidden
  follow.hidden = isFollowing()
  lastTop = box.scrollTop
  if (follow.hidden && !wasFollowing) draw()
})
follow.addEventListener('click', () => {
  toEnd()
  box.focus()
})
new ResizeObserver(() => {
  if (follow.hidden) toEnd()
}).observe(box)

/** Follows the job's output, until it has been read once after the job's end. */
export function showOutput(job: JobView): void {
  stopPolling?.()
  if (job.key !== shownKey) {
    shownKey = job.key
    latest = undefined
    text.data = box.dataset.empty = ''
    follow.hidden = true
    lastTop = 0
    setText(find('#output-note'), '')
  }
  const round = async (signal: AbortSignal): Promise<void> => {
    const since = latest && isLive(job) ? `&since=${latest.size}` : ''
    const update = await ask<OutputUpdate>(`output?job=${job.key}${since}`)
    if (signal.aborted) return
    if (!isLive(job)) stopPolling?.()
    box.dataset.empty = isLive(job) ? 'No output yet.' : 'No output.'
    if (!update) return
    latest = update
    draw()
  }
  stopPolling = poll(round, () => (box.dataset.empty = 'The output could not be fetched.'))
}

/** Text that the person has scrolled back to stays where it is. */
function draw(): void {
  if (!latest) return
  const following = isFollowing()
  if (latest.text.startsWith(text.data)) text.appendData(latest.text.slice(text.length))
  else if (following) text.data = latest.text
  else return
  setText(find('#output-note'), latest.partial ? 'Earlier output is not shown' : '')
  if (following) toEnd()
}

function toEnd(): void {
  box.scrollTop = box.scrollHeight
  lastTop = box.scrollTop
}

/** A resize can leave the end out of sight too, but only scrolling back stops the following. */
function isFollowing(): boolean {
  const atEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8
  return atEnd || (follow.hidden === true && box.scrollTop >= lastTop)
}
