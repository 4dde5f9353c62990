// How the inspector's page responds with 2,000 live jobs, of which 200 a second end and are replaced.
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { chromium } from 'playwright-core'
import { createJobRegistry } from '../../../dist/actors/index.js'
import { startInspector } from '../../../dist/adapters/hosts/inspector/index.js'
import { createFakeJob } from '../../../dist/adapters/testing/index.js'

const { inspect, url, close } = await startInspector({ quiet: true })
const jobs = createJobRegistry({ inspect, maxConcurrentJobsPerOwner: 3000, onWarning() {} })
jobs.attachController('bench')
const owners = Array.from({ length: 10 }, (_, n) => jobs.createOwner(`chat-${n}`))
const live = []
let started = 0
const begin = () => {
  const job = createFakeJob({ owner: owners[started % 10], label: `npm test -- part-${started++}` })
  jobs.start(job)
  live.push(job)
}
const replace = (count) => {
  for (const job of live.splice(0, count)) {
    void job.settle({ data: { exitCode: started % 50 ? 0 : 1 } })
    begin()
  }
}
while (live.length < 2000) begin()
replace(2000)
await sleep(0)

const home = mkdtempSync(join(tmpdir(), 'xstate-jobs-browser-'))
const browser = await chromium.launch({
  executablePath: '/usr/bin/chromium',
  env: { PATH: '/usr/bin:/bin', HOME: home },
  args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'],
})
const page = await browser.newPage({ viewport: { width: 1440, height: 860 } })
await page.goto(url)
await page.waitForSelector('#chart svg')
const churn = setInterval(replace, 50, 10)
await page.evaluate(() => {
  window.delays = []
  const note = ({ timeStamp }) =>
    requestAnimationFrame(() => setTimeout(() => window.delays.push(performance.now() - timeStamp)))
  addEventListener('keydown', note, true)
})

const devTools = await page.context().newCDPSession(page)
await devTools.send('Performance.enable', { timeDomain: 'threadTicks' })
const busyMs = async () =>
  1000 *
  (await devTools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'TaskDuration').value
const before = await busyMs()
await sleep(5000)
console.log(`the page's thread, while nobody types: ${Math.round(((await busyMs()) - before) / 50)}% busy`)

for (const { what, target, keys } of [
  { what: 'choosing a job', target: '#jobs', keys: ['ArrowDown'] },
  { what: 'typing a filter', target: '#filter', keys: ['p', 'a', 'Backspace', 'Backspace'] },
]) {
  await page.focus(target)
  for (let n = 0; n < 40; n++) await Promise.all([page.keyboard.press(keys[n % keys.length]), sleep(130)])
  const delays = (await page.evaluate(() => window.delays.splice(0))).sort((a, b) => a - b).map(Math.round)
  console.log(
    `${what}, key to painted frame: median ${delays[delays.length >> 1]} ms, worst ${delays.at(-1)} ms`,
  )
}

clearInterval(churn)
await browser.close()
rmSync(home, { recursive: true, force: true })
await jobs.dispose()
await close()
