import { ask, Refusal } from '../ask.js'
import { find, showText } from '../dom.js'
import { pathTo, type Job } from '../hosts.js'
import { markOf } from '../marks.js'

const form = find<HTMLFormElement>('#input')
const line = find<HTMLInputElement>('input', form)
const report = find('#input-report')

let target: Job | undefined
let shown: Job | undefined
let sending = Promise.resolve()

form.addEventListener('submit', (event) => {
  event.preventDefault()
  type(`${line.value}\n`)
  line.value = ''
})
find('#close-input').addEventListener('click', () => type('', true))

/** A job with a terminal is typed into on its screen, and one with only stdin a line at a time. */
export function offerTyping(job: Job | undefined): boolean {
  if (job !== shown) showText(report, (line.value = ''))
  shown = job
  target = job?.view.takesInput && markOf(job) !== 'unknown' ? job : undefined
  form.hidden = !target || target.view.terminal !== undefined
  return target !== undefined
}

/** One request at a time, so that the keys arrive in order. */
export function type(text: string, close = false): void {
  const job = target
  if (!job) return
  const send = async (): Promise<string> => {
    try {
      await ask(pathTo(job, 'input') + (close ? '&close' : ''), { body: text })
      return ''
    } catch (error) {
      return error instanceof Refusal ? error.message : 'It is not known whether that typing has arrived.'
    }
  }
  sending = sending.then(send).then((fault) => (job === shown ? showText(report, fault) : undefined))
}
