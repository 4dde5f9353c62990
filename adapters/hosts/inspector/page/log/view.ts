// A log on the screen. What the person has selected or scrolled to is never moved or redrawn.
import { find, showText } from '../dom.js'
import { bytes } from '../format.js'
import { spansOf } from './colours.js'
import type { Log, Part } from './log.js'
import { characterAt } from './place.js'

export const scroller = find('#log')
const sheet = find('#output')
/** How close to an end of what is held the person has to come for more to be fetched. */
const nearPx = 1500

export const elements = new Map<Part, HTMLElement>()
let shown: Log | undefined
let follows = true
let lastTop = 0
let lastWidth = 0
/** What the person is reading: a character, how far it is below the top of the box, and the scroll at which it was. */
let place: { character: Range; belowTopPx: number; scrollTop: number } | undefined
/** The person may be about to select something, or to drag the scroll bar. */
let isPressed = false

// In a fast log, the next update would undo a scroll before that had been noticed.
const letGo = () => void (follows &&= scroller.scrollTop === 0)
scroller.addEventListener('wheel', ({ deltaY }) => deltaY < 0 && letGo(), { passive: true })
scroller.addEventListener('touchmove', letGo, { passive: true })
scroller.addEventListener('keydown', ({ key }) => ['ArrowUp', 'PageUp'].includes(key) && letGo())
scroller.addEventListener('pointerdown', ({ button }) => (isPressed = button === 0))
for (const type of ['pointerup', 'pointercancel', 'blur']) addEventListener(type, () => (isPressed = false))

export const belowPx = (): number => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight
export const isNearStart = (): boolean => scroller.clientHeight > 0 && scroller.scrollTop < nearPx
export const isNearEnd = (): boolean => belowPx() < nearPx

export function hasSelection(within: Node = sheet): boolean {
  const selection = getSelection()
  return !!selection && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(within)
}

export function dropSelection(): void {
  if (hasSelection()) getSelection()!.removeAllRanges()
}

/** A resize can leave the end out of sight too, but only scrolling back stops the following. */
export function isFollowing(): boolean {
  returnToPlace()
  const { scrollTop, clientHeight } = scroller
  if (clientHeight > 0 && scrollTop !== lastTop) {
    if (belowPx() >= 8) follows &&= scrollTop > lastTop
    else follows ||= scrollTop > lastTop && shown !== undefined && shown.to >= shown.size
    lastTop = scrollTop
  }
  return follows && !isPressed && !hasSelection()
}

export function setFollowing(value: boolean): void {
  if (value) dropSelection()
  follows = value
  lastTop = scroller.scrollTop
}

export function scrollTo(top: number): void {
  scroller.scrollTop = top
  lastTop = scroller.scrollTop
}

export function showLog(log: Log): void {
  if (log !== shown) {
    shown = log
    elements.clear()
    sheet.replaceChildren()
    setFollowing(true)
  }
  const following = isFollowing()
  const wanted = new Set(log.pieces)
  const stale = [...elements].filter(([piece]) => !wanted.has(piece))
  if (stale.some(([, element]) => hasSelection(element))) return

  const anchor = following ? undefined : elements.get(log.pieces.find((piece) => elements.has(piece))!)
  const anchorTop = anchor?.offsetTop ?? 0
  const { scrollTop } = scroller
  for (const [piece, element] of stale) if (elements.delete(piece)) element.remove()
  let next: HTMLElement | null = null
  for (const piece of log.pieces.toReversed()) {
    if (!elements.has(piece)) elements.set(piece, sheet.insertBefore(elementOf(piece), next))
    next = elements.get(piece)!
  }
  showText(find('#earlier'), log.from > 0 ? `${bytes(log.from)} earlier` : '')
  if (following) scrollTo(scroller.scrollHeight)
  else if (anchor && anchor.offsetTop !== anchorTop) scrollTo(scrollTop + anchor.offsetTop - anchorTop)
  if (following) place = undefined
  else notePlace()
}

function notePlace(): void {
  const { scrollTop } = scroller
  if (place?.scrollTop === scrollTop && !place.character.collapsed) return
  const { top } = scroller.getBoundingClientRect()
  const character = characterAt(elements.values(), top)
  place = character && { character, belowTopPx: character.getBoundingClientRect().top - top, scrollTop }
}

/** After a change of width, such as by Enlarge. */
function returnToPlace(): void {
  const { clientWidth, scrollTop } = scroller
  if (clientWidth === 0 || clientWidth === lastWidth) return
  lastWidth = clientWidth
  if (!place || place.character.collapsed) return
  const belowTopPx = place.character.getBoundingClientRect().top - scroller.getBoundingClientRect().top
  scrollTo(scrollTop + belowTopPx - place.belowTopPx)
  place.scrollTop = scroller.scrollTop
}

function elementOf(piece: Part): HTMLElement {
  const { from, to, text, isGap, isHole } = piece
  const element = document.createElement('div')
  if (isGap ?? isHole) {
    element.className = 'note'
    element.textContent = `${bytes(to - from)} ${isGap ? 'of output no longer kept' : 'cannot be fetched'}`
  } else {
    element.classList.toggle('open', !text.endsWith('\n'))
    for (const span of spansOf(piece)) element.append(span)
  }
  return element
}
