import { createJobRegistry, createOutputLog, type JobOutcome } from 'xstate-jobs'

const jobs = createJobRegistry()
jobs.attachController('example')
const owner = jobs.createOwner('chat-1')

let settle: (outcome: JobOutcome) => void
const done = new Promise<JobOutcome>((resolve) => (settle = resolve))
const cancel = () => settle({ status: 'killed' })

const log = createOutputLog()
const input = (text: string) => log.write(`got ${text}`)
const id = jobs.start({ kind: 'bash', label: 'server', owner, run: () => ({ done, cancel, log, input }) })
log.write('10%\r100%\n\x1b[32mREADY\x1b[0m on 8080\n')

const ready = await jobs.watch(id, 5000, owner, { pattern: 'READY on \\d+' })
if (ready.result === 'matched') console.log(ready.line.text) // prints: READY on 8080
const { lines } = await jobs.filter(id, '%$', owner)
console.log(lines[0]?.text) // prints: 100%

jobs.input(id, 'y\n', owner)
console.log(jobs.peek(id, owner, { tailLines: 1 }).text.trim()) // prints: got y

jobs.kill(id, owner)
let seen = ''
for await (const page of jobs.follow(id, owner)) seen += page.text
console.log(seen === jobs.read(id, owner).text) // prints: true
await jobs.dispose()
