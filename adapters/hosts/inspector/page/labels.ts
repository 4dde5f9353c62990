/**
 * A label for a column of so many characters, which cuts off the rest. If that would leave it the same as another, its
 * middle gives way to the part in which they differ.
 */
export function fitLabel(label: string, others: string[], room: number): string {
  if (label.length <= room) return label
  const shared = Math.max(0, ...others.map((other) => (other === label ? 0 : sharedLength(label, other))))
  const third = Math.floor(room / 3)
  if (shared < room - 6 || third < 3) return label
  const wordStart = Math.max(...[' ', '/'].map((gap) => label.lastIndexOf(gap, shared - 1))) + 1
  const resumesAt = Math.min(Math.max(wordStart, shared - third), label.length - (room - third - 1))
  return `${label.slice(0, third)}…${label.slice(resumesAt)}`
}

function sharedLength(one: string, other: string): number {
  let length = 0
  while (length < one.length && one[length] === other[length]) length++
  return length
}
