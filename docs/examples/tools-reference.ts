import { createJobRegistry } from 'xstate-jobs'
import { createJobTools } from 'xstate-jobs/tools'

const jobs = createJobRegistry()
const owner = jobs.createOwner('conversation-1')
const { tools, notices } = createJobTools({ jobs, owner })

const answer = await tools.bash.execute({ command: 'echo hello; exit 3' })
console.log(answer.text)
// prints: hello
// prints: [status: completed, exit code: 3]

await tools.bash.execute({ command: 'true', run_in_background: true })
await jobs.watch('bash-1', 10_000, owner)
console.log(notices.take()?.jobs[0]?.id) // prints: bash-1

const confined = createJobTools({ jobs, owner: jobs.createOwner('conversation-2'), sandbox: 'read-only' })
const { bash } = confined.tools
const input = { command: 'git push', outside_sandbox: 'The push needs your SSH key.' }

const question = bash.question?.(input)
const personAgreed = question !== undefined && (await askTheUser(question))
if (question === undefined || personAgreed) await bash.execute(input, { personAgreed })
// prints: Run this command outside the sandbox, with all your rights?
// prints: "git push"
// prints: Reason: "The push needs your SSH key."

await jobs.dispose()

/** Stands in for a dialog, in which the user says no. */
function askTheUser(text: string): Promise<boolean> {
  console.log(text)
  return Promise.resolve(false)
}
