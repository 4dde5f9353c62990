// Loaded ahead of the pipeline example. It makes the example's saves late, and kills it at each step that it is new to.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'

const { LAG, KILL } = process.env
const { renameSync } = fs
const unsaved = []

function stepOf({ value, children }) {
  const counts = Object.values(children).map(({ snapshot }) => snapshot.context?.counts?.succeeded)
  return `${JSON.stringify(value)} ${counts.find(Boolean) ?? 0}\n`
}

function dieIfNew(step) {
  if (fs.readFileSync('steps', 'utf8').includes(step)) return
  fs.appendFileSync('steps', step)
  process.kill(process.pid, 'SIGKILL')
}

fs.renameSync = (from, to) => {
  if (!to.endsWith('machine.json')) return renameSync(from, to)
  unsaved.push(fs.readFileSync(from, 'utf8'))
  const step = stepOf(JSON.parse(unsaved.at(-1)))
  const isFirst = !fs.existsSync(to)
  if (isFirst || unsaved.length > Number(LAG)) {
    fs.writeFileSync(from, unsaved.shift())
    renameSync(from, to)
  }
  if (KILL && !isFirst) dieIfNew(step)
}
syncBuiltinESMExports()
