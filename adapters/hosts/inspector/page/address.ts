// The choice and the filters live in the address, so that they outlast a reload and Back undoes them.
const fields = ['chosen', 'filter', 'status', 'live', 'minutes', 'actor'] as const

export type Address = Record<(typeof fields)[number], string>

/** Changes of one field that follow each other this closely, as in typing, are one step back. */
const burstMs = 700

export const address = read()
let listener = (): void => {}
let last = { what: '', at: 0 }

export function onAddress(next: () => void): void {
  listener = next
  addEventListener('popstate', () => {
    Object.assign(address, read())
    last.what = ''
    listener()
  })
}

/** For what the person did. */
export function go(change: Partial<Address>, isRepeated = false): void {
  if (Object.entries(change).every(([field, value]) => address[field as keyof Address] === value)) return
  const what = isRepeated ? Object.keys(change).join() : ''
  write(change, what !== '' && what === last.what && performance.now() - last.at < burstMs)
  last = { what, at: performance.now() }
  listener()
}

/** For what the page did, which is no step of the person's. */
export function amend(change: Partial<Address>): void {
  write(change, true)
}

function write(change: Partial<Address>, replaces: boolean): void {
  const given = Object.entries(Object.assign(address, change)).filter(([, value]) => value !== '')
  history[replaces ? 'replaceState' : 'pushState'](null, '', `#${new URLSearchParams(given).toString()}`)
}

function read(): Address {
  const given = new URLSearchParams(location.hash.slice(1))
  return Object.fromEntries(fields.map((field) => [field, given.get(field) ?? ''])) as Address
}
