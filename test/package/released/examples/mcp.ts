import { serveMcp } from 'xstate-jobs/mcp'
import { shellJob } from 'xstate-jobs/shell'

const { jobs, owner, closed, close } = serveMcp({ maxWaitMs: 20_000, passEnv: ['NPM_TOKEN'] })
const id = jobs.start(shellJob({ command: 'sleep 600', label: 'dev server', owner })) // the model can read and kill it
process.on('SIGTERM', () => void close())
await closed // the client has gone, and so has every job

// Run without a client, stdin ends at once. Only now is stdout free.
console.log(id, owner.signal.aborted) // prints: bash-1 true
