import { createJobRegistry, createOutputLog } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'

const jobs = createJobRegistry()
jobs.attachController('example')
const owner = jobs.createOwner('chat-1')

const id = jobs.start(shellJob({ command: 'echo compiling; echo ready on 8080', owner }))

const seen = await jobs.watch(id, 10_000, owner, { pattern: /ready on \d+/ })
if (seen.result === 'matched') console.log(seen.line.text) // prints: ready on 8080

for await (const page of jobs.follow(id, owner)) process.stdout.write(page.text)
// prints: compiling
// prints: ready on 8080

console.log(jobs.read(id, owner).text.length) // prints: 24
console.log(jobs.read(id, owner).text.length) // prints: 0

console.log(jobs.peek(id, owner, { tailLines: 1 }).text.trim()) // prints: ready on 8080

console.log(jobs.peekBytes(id, owner, { maxBytes: 4 }).bytes.length) // prints: 4

const { lines } = await jobs.filter(id, '(?i)READY', owner)
console.log(lines[0]?.offset) // prints: 10

const cat = jobs.start(shellJob({ command: 'cat', stdin: true, owner }))
console.log(jobs.takesInput(cat, owner)) // prints: true
jobs.input(cat, 'hello\n', owner, { close: true })
await jobs.wait(cat, 10_000, owner)
console.log(jobs.read(cat, owner).text.trim()) // prints: hello

const log = createOutputLog()
log.write('\x1b[32mpassed\x1b[0m')
console.log(log.size, log.text().text) // prints: 15 passed

await jobs.dispose()
