/** How an unfinished line ends when it asks for something. A count, such as `[3/10]` or `50%`, asks for nothing. */
const asking = /(?:[:?>$#›»❯]|(?<!\d ?)%|^\.\.\.)\s*$|[)\]] $|\(END\)|--More--|^[?◆] /

/** What may stand a few lines up: a choice of answers, a menu's help, or a key to press other than Ctrl-C. */
const offering =
  /[[(]y(?:es)?\/no?\b|\barrow[ -]keys\b|↑.?↓|^◆ |\b(?:press|hit) (?:any key|<?(?:enter|return|space)\b|\w to )/i

const linesOfAMenu = 12

/** The line that asks, if this end of a job's output looks like a prompt. */
export function promptIn(text: string): string | undefined {
  const lines = text.split('\n')
  const unfinished = lines.at(-1)!
  if (asking.test(unfinished)) return unfinished.trim()
  const written = lines.filter((line) => line.trim())
  const last = written.at(-1) ?? ''
  if (offering.test(last) || /\?\s*$/.test(last)) return last.trim()
  // A menu that is still open has a pointer at one of its rows, or its help at the foot.
  const menu = written.slice(-linesOfAMenu)
  const question = menu.findLastIndex((line) => /^[?◆] /.test(line))
  const isOpen = question >= 0 && menu.slice(question + 1).some((row) => /^[│ ]*[❯›>●◉◯] /.test(row))
  return isOpen && !menu.slice(question).some((row) => /^[✔◇] /.test(row))
    ? menu[question]!.trim()
    : undefined
}
