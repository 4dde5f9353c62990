import { JSDOM } from 'jsdom'
import { act, Activity, createElement, StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { beforeEach, vi } from 'vitest'

beforeEach(() => {
  vi.stubGlobal('window', new JSDOM().window)
  vi.stubGlobal('IS_REACT_ACT_ENVIRONMENT', true)
  return () => vi.unstubAllGlobals()
})

/** Renders the component under StrictMode, in a tree that can be hidden. */
export async function mount(Component) {
  const node = window.document.createElement('div')
  const root = createRoot(node)
  const show = (mode) =>
    act(async () =>
      root.render(
        createElement(StrictMode, null, createElement(Activity, { mode }, createElement(Component))),
      ),
    )
  await show('visible')
  return { node, show, unmount: () => act(async () => root.unmount()) }
}
