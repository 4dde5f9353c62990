// What a person types reaches the job in order and once. If a key may have been lost, none after it is sent.
import type { JobView } from '../../../control/wire.js'
import { ask, Refusal } from '../ask.js'
import { find, showText } from '../dom.js'
import { pathTo, type Job } from '../hosts.js'

interface Typing {
  /** The first is on its way. */
  queue: { text: string; close: boolean }[]
  /** Why typing has stopped. Only the person starts it again, having seen what did arrive. */
  fault?: string | undefined
}

const form = find<HTMLFormElement>('#input')
const line = find<HTMLInputElement>('input', form)
const resume = find('#resume-typing')
const longestPasteBytes = 1024 * 1024

const typings = new WeakMap<Job, Typing>()
let shown: Job | undefined

form.addEventListener('submit', (event) => {
  event.preventDefault()
  type(`${line.value}\n`)
  line.value = ''
})
find('#close-input').addEventListener('click', () => type('', true))
resume.addEventListener('click', () => {
  typings.delete(shown!)
  offerTyping(shown)
  find(form.hidden ? '#screen textarea' : '#input input')?.focus()
})

/** A job with a terminal is typed into on its screen, and one with only stdin a line at a time. */
export function offerTyping(job: Job | undefined): boolean {
  if (job !== shown) line.value = ''
  shown = job
  const { queue = [], fault } = (job && typings.get(job)) ?? {}
  // A host that is not answering gets the keys when it goes on.
  const isOpen = job !== undefined && takesInput(job) && job.host.presence !== 'gone' && !job.view.detached
  const isHeldUp = queue.length > 0 && job?.host.presence === 'silent'
  const heldUp = isHeldUp ? 'The host is not answering. What you type is kept, and sent when it does.' : ''
  form.hidden = !isOpen || fault !== undefined || job.view.terminal !== undefined
  resume.hidden = !isOpen || fault === undefined
  find('#input-report').hidden = !fault && !isHeldUp
  showText(find('#input-report span'), fault ? `Typing has stopped. ${fault}` : heldUp)
  return isOpen && fault === undefined
}

const takesInput = ({ view }: Job): boolean => view.takesInput === true && !view.inputClosed

/** It tries even if the host seems to have gone, because a key that is left out must stop those after it. */
export function type(text: string, close = false): void {
  if (!shown || !takesInput(shown)) return
  const typing = typings.get(shown) ?? { queue: [] }
  typings.set(shown, typing)
  if (!typing.fault && typing.queue.push({ text, close }) === 1) void sendAll(shown, typing)
}

async function sendAll(job: Job, typing: Typing): Promise<void> {
  const { queue } = typing
  try {
    for (; queue[0]; queue.shift()) await send(job, queue[0])
  } catch (error) {
    const cause =
      error instanceof Refusal
        ? `Some of it was refused (${error.message})`
        : 'The host was lost before it confirmed a key'
    typing.fault = `${cause}, and nothing that you typed after that was sent.`
    queue.length = 0
  }
  offerTyping(shown)
}

async function send(job: Job, { text, close }: Typing['queue'][number]): Promise<void> {
  if (new Blob([text]).size > longestPasteBytes) throw new Refusal('a paste can have at most 1 MiB')
  const view = await ask<JobView | undefined>(pathTo(job, 'input') + (close ? '&close' : ''), { body: text })
  if (view?.detached) throw new Refusal('the host has let go of the job')
}
