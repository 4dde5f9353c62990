// The character at the top of the log's box. Lines wrap anew when the width changes, and a number of pixels means nothing then.

/** The first character in these elements that reaches below a height in the window. */
export function characterAt(elements: Iterable<HTMLElement>, top: number): Range | undefined {
  const isBelow = (part: Element | Range) => part.getBoundingClientRect().bottom > top
  const element = [...elements].find((each) => each.textContent !== '' && isBelow(each))
  if (!element) return undefined
  let [low, high] = [0, element.textContent.length - 1]
  while (low < high) {
    const middle = Math.floor((low + high) / 2)
    if (isBelow(rangesIn(element, [middle], 1)[0]!)) high = middle
    else low = middle + 1
  }
  return rangesIn(element, [low], 1)[0]
}

/** Ranges of one length, at rising indexes in an element's text. The last may go on in the next element. */
export function rangesIn(element: HTMLElement, indexes: number[], length: number): Range[] {
  const walker = document.createTreeWalker(element.parentNode!, NodeFilter.SHOW_TEXT)
  walker.currentNode = element
  let [node, start] = [walker.nextNode() as Text, 0]
  const nodeWith = (index: number): Text => {
    while (index >= start + node.length) [start, node] = [start + node.length, walker.nextNode() as Text]
    return node
  }
  return indexes.map((index) => {
    const range = new Range()
    range.setStart(nodeWith(index), index - start)
    range.setEnd(nodeWith(index + length - 1), index + length - start)
    return range
  })
}
