// Run with `npm run bench:calls`. With `-- --transcript` it prints every call and answer too.
import { parseArgs } from 'node:util'
import { readBuildError } from './calls/failed-build.js'
import { hearOfErrors, restartDevServer, startDevServer, startServices } from './calls/servers.js'
import { withSession } from './calls/session.js'
import { learnWhyEditFails, watchers } from './calls/watchers.js'
import { printHeader, printRow } from './measure.js'

const { values: flags } = parseArgs({ options: { transcript: { type: 'boolean' } } })
const figure = (number) => number.toLocaleString('en')
const callsIn = (count) => `${count} ${count === 1 ? 'call' : 'calls'}`

/** A task throws if an answer is untrue, and that ends the benchmark. */
async function measure(name, task, mostCalls, mostCharacters) {
  const { calls, characters } = await withSession(flags, async (session) => {
    await task(session)
    return session.cost()
  })
  printRow(
    name,
    `${callsIn(calls)}, ${figure(characters)} characters`,
    callsIn(mostCalls) + (mostCharacters ? `, ${figure(mostCharacters)} characters` : ''),
    calls <= mostCalls && characters <= (mostCharacters ?? Infinity),
  )
}

printHeader("A model's calls")
await measure('start vite, and know that it serves', startDevServer, 1)
await measure('restart it', restartDevServer, 1)
await measure('start three services in order', startServices, 3)
for (const watcher of watchers) {
  await measure(
    `why an edit fails, from ${watcher.name}`,
    (session) => learnWhyEditFails(session, watcher),
    1,
  )
}
await measure('read the error in a build of 50,000 lines', readBuildError, 2, 8000)
await measure('hear that a running service logs errors', hearOfErrors, 1)

const { length } = JSON.stringify(await withSession(flags, (session) => session.listTools()))
printRow("the tools' descriptions", `${figure(length)} characters`, 'under 7,000', length < 7000)
