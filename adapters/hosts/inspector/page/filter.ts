import { literal } from '../../../text/occurrences.js'
import { address, go } from './address.js'
import { find, isTypingIn } from './dom.js'
import { now, type Job } from './hosts.js'
import { endOf, hasTimedOut, markOf, mayBeLive, wentWrong, wordsFor } from './marks.js'
import { projectOf, type Filter } from './tree.js'

const field = find<HTMLInputElement>('#filter')
const liveOnly = find<HTMLInputElement>('#live-only')
const range = find<HTMLSelectElement>('#range')

/** An exit code as people write it, a phrase in quotes, or a word. */
const terms = /\bexit(?:ed)?(?:[ -]?code)?:? ?(\d+)\b|["“”]([^"“”]+)["“”]?|[^\s"“”]+/gi

field.addEventListener('input', () => go({ filter: field.value }, true))
liveOnly.addEventListener('input', () => go({ live: liveOnly.checked ? '1' : '' }))
range.addEventListener('input', () => go({ minutes: range.value }))
find('#no-match button').addEventListener('click', () => (clearFilters(), field.focus()))
document.addEventListener('keydown', (event) => {
  if (event.key !== '/' || isTypingIn(event.target) || event.ctrlKey || event.metaKey) return
  event.preventDefault()
  field.focus()
  field.select()
})

export function clearFilters(): void {
  go({ filter: '', status: '', live: '', minutes: '' })
}

export function showFilters(): void {
  if (field.value !== address.filter) field.value = address.filter
  liveOnly.checked = address.live !== ''
  if (range.value !== address.minutes) range.value = address.minutes
}

/** When the range of time begins, if one is chosen. */
export function rangeStart(): number | undefined {
  return Number(address.minutes) > 0 ? now() - Number(address.minutes) * 60_000 : undefined
}

/** The test that a job must pass, or undefined if no filter is set. */
export function currentFilter(): Filter | undefined {
  const from = rangeStart()
  const tests = [...address.filter.matchAll(terms)].map(testFor)
  if (address.status) tests.push((job) => markOf(job) === address.status)
  if (address.live) tests.push(mayBeLive)
  // A job whose end nobody saw may have run until it was found to be over.
  if (from !== undefined) tests.push((job) => (job.view.finishedAt ?? endOf(job)) >= from)
  return tests.length > 0 ? (job, heading) => tests.every((test) => test(job, heading)) : undefined
}

function testFor([word, exitCode, phrase]: RegExpMatchArray): Filter {
  if (exitCode) return ({ view }) => view.exitCode === Number(exitCode)
  // A number is matched whole, so that `bash-1` is not also `bash-11`.
  const [before, after] = [/^\d/.test(word) ? '(?<!\\d)' : '', /\d$/.test(word) ? '(?!\\d)' : '']
  const source = phrase ? `(?<![\\w-])${literal(phrase)}(?![\\w-])` : before + literal(word) + after
  const pattern = new RegExp(source, 'i')
  return (job, heading) => {
    const { id, ref, label, detail = '' } = job.view
    const name = word.includes('/') ? ref : id
    const texts = [name, label, detail, wordsFor(job), heading, projectOf(job.host), otherWordsFor(job)]
    return texts.some((text) => pattern.test(text))
  }
}

/** What people call a bad ending, besides what its row says. */
function otherWordsFor(job: Job): string {
  if (!wentWrong(job)) return ''
  if (hasTimedOut(job)) return 'failed timeout timed-out'
  return markOf(job) === 'exited' ? 'failed exited non-zero nonzero' : ''
}
