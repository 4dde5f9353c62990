import type { StatelyUpdate } from '../wire.js'
import { ask, poll } from './ask.js'
import { find, setText } from './dom.js'
import { server } from './hosts.js'

const button = find<HTMLButtonElement>('#open-viewer')
const dialog = find<HTMLDialogElement>('#viewer')
const status = find('#viewer-status')
/** Events that come in a burst are sent together. */
const paceMs = 100
let viewer: URL
let frame: HTMLIFrameElement | undefined
let stopFeeding: (() => void) | undefined

/** Says where the viewer is, so that the person can see that before they ask for it. */
export function offerViewer(): void {
  find('#viewer-offer').hidden = !server.viewerUrl
  if (!server.viewerUrl) return
  viewer = new URL(server.viewerUrl)
  setText(find('#viewer-host'), viewer.host)
  button.disabled = server.presence !== 'live'
}

button.addEventListener('click', () => {
  frame = document.createElement('iframe')
  frame.title = 'Stately’s viewer'
  // This page's address holds the token.
  frame.referrerPolicy = 'no-referrer'
  frame.sandbox.add('allow-scripts', 'allow-same-origin')
  frame.src = viewer.href
  setText(status, `Waiting for ${viewer.host}. If it cannot be reached, close this: the page works offline.`)
  dialog.append(frame)
  dialog.showModal()
})

dialog.addEventListener('close', () => {
  stopFeeding?.()
  frame?.remove()
})

addEventListener('message', ({ source, origin, data }: MessageEvent<{ type?: unknown } | null>) => {
  const target = frame?.contentWindow
  if (!target || source !== target || origin !== viewer.origin) return
  if (data?.type === '@statelyai.connected') feed(target)
})

/** Starts afresh each time, since a viewer that says it has connected knows of no actor. */
function feed(target: Window): void {
  stopFeeding?.()
  let query = ''
  const round = async (signal: AbortSignal): Promise<number> => {
    const { events, next } = await ask<StatelyUpdate>(`stately${query}`, { signal })
    for (const event of events) target.postMessage(event, viewer.origin)
    query = `?since=${next}&wait`
    setText(status, `Connected to ${viewer.host}`)
    return paceMs
  }
  stopFeeding = poll(round, () => setText(status, 'The program cannot be reached.'))
}
