import { address, go } from './address.js'
import { find, setText, showText } from './dom.js'
import { count } from './format.js'
import { hosts, server, type Job } from './hosts.js'
import { markOf } from './marks.js'

const buttons = [...document.querySelectorAll<HTMLElement>('#counts button')]

for (const button of buttons) {
  const { status = '' } = button.dataset
  button.addEventListener('click', () => go({ status: address.status === status ? '' : status }))
}

export function showHeader(jobs: Job[]): void {
  const marks = jobs.map(markOf)
  for (const button of buttons) {
    const { status, words = status } = button.dataset
    const { length } = marks.filter((mark) => mark === status)
    showText(button, length > 0 || address.status === status ? `${count(length)} ${words}` : '')
    button.ariaPressed = String(address.status === status)
  }
  const [connection, explanation] = connectionNow()
  document.body.dataset.connection = connection
  setText(find('#connection'), connection)
  showText(find('#banner'), explanation)

  const live = marks.filter((mark) => mark === 'running' || mark === 'stopping').length
  const lead = connection === 'Live' ? (live > 0 ? `(${count(live)}) ` : '') : `${connection} · `
  if (document.title !== `${lead}xstate-jobs`) document.title = `${lead}xstate-jobs`
}

function connectionNow(): [string, string] {
  const { presence, isOwn, problems } = server
  const subject = isOwn ? 'The program' : 'xstate-jobs ui'
  if (isOwn && [...hosts.values()].some(({ hasEnded }) => hasEnded)) {
    return ['Ended', 'The program has ended. The page keeps what it heard.']
  }
  if (presence === 'connecting') return ['Connecting', '']
  if (presence === 'live') return ['Live', problems.map((text) => `T${text.slice(1)}.`).join(' ')]
  if (presence === 'silent') return ['Not answering', `${subject} is not answering. It may be paused.`]
  const remedy = 'If you started it again, open the new address that it printed.'
  return [
    'Disconnected',
    `${subject} cannot be reached. The page keeps what it heard, and goes on trying. ${remedy}`,
  ]
}
