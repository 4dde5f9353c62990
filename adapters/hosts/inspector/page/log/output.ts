// The part of the panel that shows a job's output: it fetches what the person is about to see.
import { poll } from '../ask.js'
import { find, showText } from '../dom.js'
import { offerEnlarging } from '../enlarge.js'
import { bytes } from '../format.js'
import type { Job } from '../hosts.js'
import { hasEnded } from '../marks.js'
import type { Log } from './log.js'
import { logOf } from './logs.js'
import { showScreen } from './screen.js'
import { endSearch, highlightMatches, offerSearch } from './search.js'
import { plainText } from './text.js'
import { offerTyping } from './typing.js'
import * as view from './view.js'

/** A follower that is further behind than this leaps to the end. What it passes can be paged back to. */
const farBehindBytes = 256 * 1024
/** A screen is drawn from this much of its past. */
const replayedBytes = 256 * 1024

let log: Log | undefined
let hadEnded = false
let wantsScreen = true
let isPagingBack = false
let stopPolling: (() => void) | undefined

const showsScreen = () => wantsScreen && log?.job.view.terminal !== undefined
const isReachable = ({ job }: Log) => job.host.presence === 'live' && !job.isDropped

view.scroller.addEventListener('scroll', () => (draw(), void pageBack()))
new ResizeObserver(draw).observe(view.scroller)
find('#follow').addEventListener('click', () => (toEnd(), view.scroller.focus()))
find('#earlier button').addEventListener('click', () => void toStart().catch(() => {}))
find('#download').addEventListener('click', () => void download(log!))
find('#show-screen').addEventListener('click', () => ((wantsScreen = true), toEnd()))
find('#show-log').addEventListener('click', () => ((wantsScreen = false), toEnd()))
offerEnlarging(find('#output-section'))
offerSearch(
  () => log,
  () => {
    wantsScreen = false
    draw()
    view.setFollowing(false)
    follow()
  },
)

export function showOutput(job: Job | undefined): void {
  find('#output-section').hidden = !job
  if (job !== log?.job) {
    log = job && logOf(job)
    wantsScreen = true
    find<HTMLInputElement>('#search').value = ''
    endSearch()
    draw()
    follow()
  } else if (job && hasEnded(job) !== hadEnded) follow()
  hadEnded = job !== undefined && hasEnded(job)
  draw()
}

function draw(): void {
  const takesInput = offerTyping(log?.job)
  showScreen(showsScreen() ? log : undefined, takesInput)
  if (!log) return
  view.scroller.hidden = showsScreen()
  find('#views').hidden = !log.job.view.terminal
  find('#show-screen').ariaPressed = String(showsScreen())
  find('#show-log').ariaPressed = String(!showsScreen())
  showText(find('#later'), closingNote(log))
  find<HTMLButtonElement>('#earlier button').hidden = !isReachable(log)
  if (!showsScreen()) view.showLog(log)
  find('#follow').hidden = showsScreen() || view.isFollowing() || (view.belowPx() < 8 && log.to >= log.size)
  highlightMatches()
}

function closingNote(of: Log): string {
  const { isOpen, isFinal, size, to } = of
  if (isReachable(of)) return isOpen && size === 0 ? (isFinal ? 'No output.' : 'No output yet.') : ''
  if (!isOpen) return 'The output cannot be fetched.'
  if (to < size) return `${bytes(size - to)} more cannot be fetched.`
  return isFinal ? (size === 0 ? 'No output.' : '') : 'Any later output cannot be fetched.'
}

function follow(): void {
  stopPolling?.()
  const mine = log
  if (mine) stopPolling = poll((signal) => advance(mine, signal).finally(draw))
}

/** Gives the pause before the next round. */
async function advance(of: Log, signal: AbortSignal): Promise<number> {
  if (!isReachable(of)) return 300
  const follows = () => showsScreen() || view.isFollowing()
  const isReadingOn = () => follows() || (view.isNearEnd() && !view.hasSelection())
  if (!of.isOpen || (follows() && of.size - of.to > farBehindBytes)) {
    await of.openAtEnd(signal, follows)
    while (showsScreen() && of.from > 0 && of.to - of.from < replayedBytes && !signal.aborted)
      await of.earlier()
  } else if (of.isFull && !isReadingOn()) {
    await of.touch(signal)
    return 250
  } else if (of.isFinal && of.to >= of.size) {
    await of.touch(signal)
    return 1000
  } else await of.later(1000, signal)
  if (!signal.aborted && !isPagingBack && (follows() || (of.isFull && isReadingOn()))) of.trim('start')
  // Little may be kept after a gap, and a log that does not fill its box cannot be scrolled.
  draw()
  void pageBack()
  return of.to < of.size || showsScreen() ? 15 : 80
}

async function pageBack(): Promise<void> {
  const mine = log
  if (!mine || isPagingBack || mine.from === 0 || !view.isNearStart() || !isReachable(mine)) return
  isPagingBack = true
  try {
    await mine.earlier()
    if (mine.isFull && !view.hasSelection()) mine.trim('end')
    draw()
  } catch {
    // The note at the top still says how much is missing, and the next scroll tries again.
  } finally {
    isPagingBack = false
  }
}

async function toStart(): Promise<void> {
  const mine = log!
  stopPolling?.()
  view.setFollowing(false)
  await mine.openAt(0).finally(follow)
  if (mine !== log) return
  getSelection()?.removeAllRanges()
  draw()
  view.scrollTo(0)
  view.setFollowing(false)
}

function toEnd(): void {
  view.setFollowing(true)
  draw()
  follow()
}

async function download(of: Log): Promise<void> {
  const button = find<HTMLButtonElement>('#download')
  const parts: Blob[] = []
  button.disabled = true
  for await (const block of of.whole()) {
    parts.push(new Blob([block.bytes ? plainText(block) : `[… ${view.gapNote(block)} …]\n`]))
  }
  button.disabled = false
  const href = URL.createObjectURL(new Blob(parts, { type: 'text/plain' }))
  Object.assign(document.createElement('a'), { href, download: `${of.job.view.id}.log` }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60_000)
}
