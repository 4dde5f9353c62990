import { createJobRegistry } from 'xstate-jobs'
import { connectRemote, startWorker } from 'xstate-jobs/remote'

async function greet(url: string): Promise<void> {
  const worker = await startWorker({ url }) // usually on another machine

  const remote = connectRemote({ url })
  const jobs = createJobRegistry()
  jobs.attachController('my-agent')

  const id = jobs.start(remote.shellJob({ command: 'echo hello' }))
  const { status } = await jobs.wait(id, 60_000)
  console.log(status, jobs.read(id).text.trim()) // completed hello

  await jobs.dispose()
  await remote.close()
  await worker.drain()
}

const [url] = process.argv.slice(2)
if (url) await greet(url)
else console.log("give a server's URL") // prints: give a server's URL
