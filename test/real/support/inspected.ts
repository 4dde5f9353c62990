import { onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { startInspector } from 'xstate-jobs/inspector'
import { shellJob } from 'xstate-jobs/shell'
import { createFakeJob } from 'xstate-jobs/testing'
import { eventually, runHost, scratchDirectory } from '../../support/processes.js'

/** A registry under an inspector, with one owner. `shell` starts a real command, and `fake` work that a test steers. */
export async function inspected({ viewerUrl = 'http://127.0.0.1/never-opened', ...options } = {}) {
  const cwd = scratchDirectory()
  const inspector = await startInspector({ quiet: true, viewerUrl })
  const jobs = createJobRegistry({ inspect: inspector.inspect, ...options })
  jobs.attachController('test')
  const owner = jobs.createOwner('chat-1')
  onTestFinished(async () => {
    await jobs.dispose()
    void inspector.close()
  })
  const shell = (command, more = {}) => jobs.start(shellJob({ command, cwd, owner, ...more }))
  const fake = (more = {}) => {
    const job = createFakeJob({ owner, ...more })
    jobs.start(job)
    return job
  }
  return { inspector, url: inspector.url, jobs, owner, cwd, shell, fake }
}

export const rowOf = (page, id) => page.locator('.row').filter({ has: page.getByText(id, { exact: true }) })

/** The text of each visible match, to be awaited with a matcher. */
export const textsOf = (page, selector) =>
  eventually(() => page.locator(selector).filter({ visible: true }).allTextContents())

export const attributesOf = (page, selector, name) =>
  eventually(() =>
    page.locator(selector).evaluateAll((all, name) => all.map((one) => one.getAttribute(name)), name),
  )

/** A program of its own with an inspector. `body` has `jobs`, `shell` and `line`, which awaits a line on stdin. */
export async function inspectedProgram(body) {
  const program = runHost(`
    import { once } from 'node:events'
    import { createJobRegistry } from 'xstate-jobs'
    import { startInspector } from 'xstate-jobs/inspector'
    import { shellJob } from 'xstate-jobs/shell'
    const { inspect } = await startInspector()
    const jobs = createJobRegistry({ inspect })
    jobs.attachController('test')
    const shell = (command, more) => jobs.start(shellJob({ command, ...more }))
    const line = () => once(process.stdin, 'data').then(() => process.stdin.destroy())
    ${body}`)
  let printed = ''
  program.child.stderr.on('data', (chunk) => (printed += chunk))
  await eventually(() => printed).toMatch(/http:\S+\n/)
  return { ...program, url: /http:\S+/.exec(printed)[0] }
}
