import { onTestFinished } from 'vitest'
import { createJobRegistry } from 'xstate-jobs'
import { startInspector } from 'xstate-jobs/inspector'
import { shellJob } from 'xstate-jobs/shell'
import { createFakeJob } from 'xstate-jobs/testing'
import { eventually, scratchDirectory } from '../../support/processes.js'

/** A registry under an inspector, with one owner. `shell` starts a real command, and `fake` work that a test steers. */
export async function inspected({ viewerUrl = 'http://127.0.0.1/never-opened', ...options } = {}) {
  const cwd = scratchDirectory()
  const inspector = await startInspector({ quiet: true, viewerUrl })
  const jobs = createJobRegistry({ inspect: inspector.inspect, ...options })
  jobs.attachController('test')
  const owner = jobs.createOwner('chat-1')
  onTestFinished(async () => {
    await jobs.dispose()
    await inspector.close()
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
