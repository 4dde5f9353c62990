import { find, isTypingIn, setText } from './dom.js'

/** The section's button has it fill the window, until that button or Escape. */
export function offerEnlarging(section: HTMLElement): void {
  const button = find('.enlarge', section)
  const setLarge = (isLarge?: boolean) =>
    setText(button, section.classList.toggle('large', isLarge) ? 'Shrink' : 'Enlarge')
  button.addEventListener('click', () => setLarge())
  document.addEventListener('keydown', ({ key, target }) => {
    if (key === 'Escape' && !isTypingIn(target)) setLarge(false)
  })
}
