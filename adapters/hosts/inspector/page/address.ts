// The choice and the filters live in the address, so that they outlast a reload and Back undoes them.
const fields = ['chosen', 'filter', 'status', 'live', 'minutes', 'actor'] as const

export type Address = Record<(typeof fields)[number], string>

/** Changes of one field that follow each other this closely, as in typing, are one step back. */
const burstMs = 700
/** A browser takes only so many changes of address a second, and a held key makes more. */
const settleMs = 100

export const address = read()
let listener = (): void => {}
let last = { what: '', at: 0 }
let timer: ReturnType<typeof setTimeout> | undefined

export function onAddress(next: () => void): void {
  listener = next
  addEventListener('popstate', () => {
    clearTimeout(timer)
    Object.assign(address, read())
    last.what = ''
    listener()
  })
}

/** For what the person did. */
export function go(change: Partial<Address>, isRepeated = false): void {
  if (Object.entries(change).every(([field, value]) => address[field as keyof Address] === value)) return
  const what = isRepeated ? Object.keys(change).join() : ''
  if (what !== '' && what === last.what && performance.now() - last.at < burstMs) {
    Object.assign(address, change)
    clearTimeout(timer)
    timer = setTimeout(amend, settleMs, {})
  } else {
    amend({})
    history.pushState(null, '', hashOf(Object.assign(address, change)))
  }
  last = { what, at: performance.now() }
  listener()
}

/** For what the page did, which is no step of the person's. */
export function amend(change: Partial<Address>): void {
  const hash = hashOf(Object.assign(address, change))
  if (hash !== (location.hash || '#')) history.replaceState(null, '', hash)
}

function hashOf(of: Address): string {
  return `#${new URLSearchParams(Object.entries(of).filter(([, value]) => value !== '')).toString()}`
}

function read(): Address {
  const given = new URLSearchParams(location.hash.slice(1))
  return Object.fromEntries(fields.map((field) => [field, given.get(field) ?? ''])) as Address
}
