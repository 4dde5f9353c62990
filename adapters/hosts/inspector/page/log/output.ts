// The part of the panel that shows a job's output: it fetches what the person is about to see.
import { poll } from '../ask.js'
import { find, showText } from '../dom.js'
import { offerEnlarging } from '../enlarge.js'
import { bytes } from '../format.js'
import { pathTo, type Job } from '../hosts.js'
import { hasEnded } from '../marks.js'
import type { Log } from './log.js'
import { logOf } from './logs.js'
import { showScreen } from './screen.js'
import { endSearch, highlightMatches, offerSearch } from './search.js'
import { offerTyping } from './typing.js'
import * as view from './view.js'

/** A follower that is further behind than this leaps to the end. What it passes can be paged back to. */
const farBehindBytes = 256 * 1024

let log: Log | undefined
let hadEnded = false
let wantsScreen = true
let isPagingBack = false
let leap: AbortController | undefined
let stopPolling: (() => void) | undefined

const showsScreen = () => wantsScreen && log?.job.view.terminal !== undefined

view.scroller.addEventListener('scroll', () => (draw(), void pageBack()))
view.scroller.addEventListener('keydown', (event) => {
  // The browser would only go to an end of what the page holds. With Shift, it selects.
  if (event.shiftKey || !['Home', 'End'].includes(event.key)) return
  event.preventDefault()
  if (event.key === 'Home') void toStart()
  else toEnd()
})
new ResizeObserver(draw).observe(view.scroller)
find('#follow').addEventListener('click', () => (toEnd(), view.scroller.focus()))
find('#to-start').addEventListener('click', () => (void toStart(), view.scroller.focus()))
find('#download').addEventListener('click', () => download(log!.job))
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
  showScreen(showsScreen() ? log?.job : undefined, takesInput)
  if (!log) return
  view.scroller.hidden = showsScreen()
  find('#views').hidden = !log.job.view.terminal
  find('#show-screen').ariaPressed = String(showsScreen())
  find('#show-log').ariaPressed = String(!showsScreen())
  if (log.isCutOff) log.joinEnding()
  else if (log.isReachable) log.cutAtHole()
  showText(find('#later'), closingNote(log))
  find<HTMLButtonElement>('#download').disabled = log.isCutOff
  if (!showsScreen()) view.showLog(log)
  const isFarFromStart = log.from > 0 ? log.isReachable : view.scroller.scrollTop > view.scroller.clientHeight
  find('#to-start').hidden = view.isFollowing() || !isFarFromStart
  find('#follow').hidden = showsScreen() || view.isFollowing() || (view.belowPx() < 8 && log.to >= log.size)
  highlightMatches()
}

function closingNote(of: Log): string {
  const { isOpen, isFinal, size, to } = of
  if (of.isReachable) return isOpen && size === 0 ? (isFinal ? 'No output.' : 'No output yet.') : ''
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
  if (!of.isReachable || showsScreen()) return 300
  const follows = view.isFollowing
  const isReadingOn = () => follows() || (view.isNearEnd() && !view.hasSelection())
  if (!of.isOpen || (follows() && of.size - of.to > farBehindBytes)) {
    await of.openAtEnd(signal, follows)
  } else if (of.isFull && !isReadingOn()) {
    await of.touch(signal)
    return 250
  } else if (of.hasEnding) {
    await of.touch(signal)
    return 1000
  } else await of.later(1000, signal)
  if (!signal.aborted && !isPagingBack && (follows() || (of.isFull && isReadingOn()))) of.trim('start')
  // Little may be kept after a gap, and a log that does not fill its box cannot be scrolled.
  draw()
  void pageBack()
  return of.to < of.size ? 15 : 80
}

async function pageBack(): Promise<void> {
  const mine = log
  if (!mine || isPagingBack || mine.from === 0 || !view.isNearStart() || !mine.isReachable) return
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
  leap?.abort()
  const { signal } = (leap = new AbortController())
  view.setFollowing(false)
  // If the host has gone, this leads to the start of what the page holds.
  if (mine.from > 0 && !mine.isCutOff) await mine.openAround(0, signal).catch(() => {})
  if (mine !== log || signal.aborted) return
  view.dropSelection()
  draw()
  view.scrollTo(0)
  view.setFollowing(false)
  follow()
}

function toEnd(): void {
  leap?.abort()
  view.setFollowing(true)
  draw()
  follow()
}

/** The browser takes the host's stream itself, and shows its progress and any failure. */
function download(job: Job): void {
  Object.assign(document.createElement('a'), {
    href: pathTo(job, 'download'),
    download: `${job.view.id}.log`,
  }).click()
}
