/** An element that index.html is known to have. */
export function find<Found extends Element = HTMLElement>(
  selector: string,
  within: ParentNode = document,
): Found {
  return within.querySelector<Found>(selector)!
}

export function fromTemplate(selector: string): HTMLElement {
  return find<HTMLTemplateElement>(selector).content.firstElementChild!.cloneNode(true) as HTMLElement
}

/** Writing the same text again would cost a layout, and drop the person's selection. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text
}

/** An empty text hides the element. */
export function showText(element: HTMLElement, text: string): void {
  element.hidden = text === ''
  setText(element, text)
}

export function isTypingIn(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches('input:not([type=checkbox]), textarea')
}
