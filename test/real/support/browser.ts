import { chromium } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { patienceMs } from '../../support/processes.js'

/** Starts the system's Chromium for this file's tests. What it returns opens a page that lasts for one test. */
export function useBrowser() {
  let browser, home
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), 'xstate-jobs-browser-'))
    browser = await chromium.launch({
      executablePath: '/usr/bin/chromium',
      env: { PATH: '/usr/bin:/bin', HOME: home },
      // No name resolves, and no address but this one.
      args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'],
      ignoreDefaultArgs: ['--hide-scrollbars'],
    })
  }, 120_000)
  afterAll(async () => {
    await browser?.close()
    rmSync(home, { recursive: true, force: true })
  }, 120_000)

  return async (url, options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1360, height: 800 }, ...options })
    page.setDefaultTimeout(patienceMs)
    const [requests, faults] = [[], []]
    page.on('request', (request) => requests.push(request.url()))
    page.on('pageerror', (error) => faults.push(String(error)))
    page.on(
      'console',
      (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()),
    )
    onTestFinished(async () => {
      await page.context().close()
      expect(faults).toEqual([])
      expect(requests.filter((address) => new URL(address).hostname !== '127.0.0.1')).toEqual([])
    })
    await page.goto(url)
    return { page, requests }
  }
}
