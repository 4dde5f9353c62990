// A short tour with real commands: one job completes, one exits non-zero, one is killed, one is refused.
import { createJobRegistry, JobError } from '../../../actors/index.js'
import { shellJob } from '../../producers/shell/index.js'

const jobs = createJobRegistry({ maxConcurrentJobsPerOwner: 3 })
jobs.attachController('example')
const owner = jobs.createOwner('example')

console.log('One owner with three slots starts four commands.\n')
const build = start('echo compiling; sleep 0.3; echo built')
const check = start('echo 1 test failed; exit 3')
const server = start('echo listening; sleep 60')
try {
  start('echo one too many')
} catch (error) {
  if (!(error instanceof JobError)) throw error
  console.log(`refused (${error.code}): ${error.message}\n`)
}

await report(check)
await report(build)
await jobs.watch(server, 10_000, owner, { pattern: 'listening' })
jobs.kill(server, owner, 'no longer needed')
await report(server)
await jobs.dispose()

console.log('\nRun your own: npm start -- run "echo hi" "sleep 1; echo bye"')

function start(command: string): string {
  const id = jobs.start(shellJob({ command, owner }))
  console.log(`${id} started: ${command}`)
  return id
}

async function report(id: string): Promise<void> {
  const { status, detail } = await jobs.wait(id, 60_000, owner)
  for (const line of jobs.read(id, owner).text.trimEnd().split('\n')) console.log(`${id} | ${line}`)
  console.log(`${id} ${status} (${detail})`)
}
