// A log on the screen. What the person has selected or scrolled to is never moved or redrawn.
import { find, setText } from '../dom.js'
import { bytes } from '../format.js'
import type { Block } from './blocks.js'
import type { Log } from './log.js'
import { spansOf } from './text.js'

export const scroller = find('#log')
const sheet = find('#output')
/** How close to an end of what is held the person has to come for more to be fetched. */
const nearPx = 1500

export const elements = new Map<Block, HTMLElement>()
let shown: Log | undefined
let follows = true
let lastTop = 0
/** The person may be about to select something, or to drag the scroll bar. */
let isPressed = false

// In a fast log, the next update would undo a scroll before that had been noticed.
const letGo = () => void (follows &&= scroller.scrollTop === 0)
scroller.addEventListener('wheel', ({ deltaY }) => deltaY < 0 && letGo(), { passive: true })
scroller.addEventListener('touchmove', letGo, { passive: true })
scroller.addEventListener('keydown', ({ key }) => ['ArrowUp', 'PageUp', 'Home'].includes(key) && letGo())
scroller.addEventListener('pointerdown', ({ button }) => (isPressed = button === 0))
for (const type of ['pointerup', 'pointercancel', 'blur']) addEventListener(type, () => (isPressed = false))

export const belowPx = (): number => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight
export const isNearStart = (): boolean => scroller.clientHeight > 0 && scroller.scrollTop < nearPx
export const isNearEnd = (): boolean => belowPx() < nearPx

export function hasSelection(within: Node = sheet): boolean {
  const selection = getSelection()
  return !!selection && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(within)
}

/** A resize can leave the end out of sight too, but only scrolling back stops the following. */
export function isFollowing(): boolean {
  const { scrollTop, clientHeight } = scroller
  if (clientHeight > 0 && scrollTop !== lastTop) {
    if (belowPx() >= 8) follows &&= scrollTop > lastTop
    else follows ||= scrollTop > lastTop && shown !== undefined && shown.to >= shown.size
    lastTop = scrollTop
  }
  return follows && !isPressed && !hasSelection()
}

export function setFollowing(value: boolean): void {
  if (value && hasSelection()) getSelection()!.removeAllRanges()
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
  const wanted = new Set(log.blocks)
  const stale = [...elements].filter(([block]) => !wanted.has(block))
  if (stale.some(([, element]) => hasSelection(element))) return

  const anchor = following ? undefined : elements.get(log.blocks.find((block) => elements.has(block))!)
  const anchorTop = anchor?.offsetTop ?? 0
  const { scrollTop } = scroller
  for (const [block, element] of stale) if (elements.delete(block)) element.remove()
  let next: HTMLElement | null = null
  for (const block of log.blocks.toReversed()) {
    if (!elements.has(block)) elements.set(block, sheet.insertBefore(elementOf(block), next))
    next = elements.get(block)!
  }
  find('#earlier').hidden = log.from === 0
  setText(find('#earlier span'), `${bytes(log.from)} earlier`)
  if (following) scrollTo(scroller.scrollHeight)
  else if (anchor && anchor.offsetTop !== anchorTop) scrollTo(scrollTop + anchor.offsetTop - anchorTop)
}

export const gapNote = ({ from, to }: Block): string => `${bytes(to - from)} of output no longer kept`

function elementOf(block: Block): HTMLElement {
  const element = document.createElement('div')
  if (block.bytes) for (const part of spansOf(block)) element.append(part)
  else Object.assign(element, { className: 'note', textContent: gapNote(block) })
  return element
}
