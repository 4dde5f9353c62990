import type { JobView } from '../../control/wire.js'
import { find } from './dom.js'
import { isLive } from './format.js'

const field = find<HTMLInputElement>('#filter')
const liveOnly = find<HTMLInputElement>('#live-only')

export function onFilter(listener: () => void): void {
  find('#board .toolbar').addEventListener('input', listener)
  find('#no-match button').addEventListener('click', () => {
    field.value = ''
    liveOnly.checked = false
    listener()
    field.focus()
  })
  document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === field || event.ctrlKey || event.metaKey) return
    event.preventDefault()
    field.focus()
    field.select()
  })
}

/** The jobs in which every word of the filter appears, in any order and any case. */
export function matching(jobs: JobView[]): JobView[] {
  const words = field.value.toLowerCase().match(/\S+/g) ?? []
  const hasWord = ({ id, label, status, detail, owner }: JobView, word: string) =>
    [id, label, status, detail, owner.id ?? 'unowned'].some((text) => text?.toLowerCase().includes(word))
  return jobs.filter((job) => (isLive(job) || !liveOnly.checked) && words.every((word) => hasWord(job, word)))
}
