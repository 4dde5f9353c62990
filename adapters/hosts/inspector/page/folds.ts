import { address } from './address.js'

const usual = new Set<string>()
let ofSearch = { search: '', names: new Set<string>() }

/** The names of the folded rows. A search starts with none, so that it shows what it finds, and leaves the usual ones alone. */
export function folded(): Set<string> {
  const search = `${address.status} ${address.filter}`.trim()
  if (search !== ofSearch.search) ofSearch = { search, names: new Set() }
  return search === '' ? usual : ofSearch.names
}
