import { chromium, firefox } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest'
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { patienceMs } from '../../support/processes.js'

// Playwright is held at 1.64, as later ones send Firefox ESR a command that it does not have.
const launchers = {
  chromium: (options) =>
    chromium.launch({
      executablePath: '/usr/bin/chromium',
      ...options,
      // No name resolves, and no address but this one.
      args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--no-proxy-server'],
      ignoreDefaultArgs: ['--hide-scrollbars'],
    }),
  firefox: (options) =>
    firefox.launch({
      channel: 'moz-firefox',
      executablePath: '/usr/bin/firefox-esr',
      ...options,
      firefoxUserPrefs: { 'network.dns.disabled': true, 'network.proxy.type': 0 },
    }),
}

export const browsers = Object.keys(launchers)

/** Starts one of the system's browsers for these tests. What it returns opens a page that lasts for one test. */
export function useBrowser(name = 'chromium') {
  let browser, home
  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), 'xstate-jobs-browser-'))
    browser = await launchers[name]({
      env: { PATH: '/usr/bin:/bin', HOME: home },
      downloadsPath: join(home, 'Downloads'),
    })
  }, 120_000)
  afterAll(async () => {
    await browser?.close()
    rmSync(home, { recursive: true, force: true })
  }, 120_000)

  return async (url, options = {}) => {
    // A small laptop's, on which the chart starts folded away.
    const page = await browser.newPage({ viewport: { width: 1360, height: 650 }, ...options })
    page.setDefaultTimeout(patienceMs)
    const [requests, faults] = [[], []]
    page.on('request', (request) => requests.push(request.url()))
    // Firefox reports a refused connection as an error of the page, although the page has handled it.
    const isRefusal = (error) =>
      /^Firefox can.t establish a connection to the server at ws:/.test(String(error))
    page.on('pageerror', (error) => isRefusal(error) || faults.push(String(error)))
    page.on(
      'console',
      (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()),
    )
    onTestFinished(async () => {
      await page.context().close()
      expect(faults).toEqual([])
      expect(requests.filter((address) => !/^(blob:)?http:\/\/127\.0\.0\.1:|^data:/.test(address))).toEqual(
        [],
      )
    })
    await page.goto(url)
    const folder = join(home, 'Downloads')
    const downloads = () => readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'))
    return { page, requests, downloads }
  }
}
