import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { inspected, rowOf, textsOf } from './support/inspected.js'

const open = useBrowser()

/** With SCREENSHOTS set to a directory, each state is saved there. The README's picture is readme.png. */
async function snap(page, name, clip?) {
  const directory = process.env.SCREENSHOTS
  if (directory) await page.screenshot({ path: join(directory, `${name}.png`), fullPage: true, clip })
}

test('an agent’s day is readable in light and dark, and fits a narrow window', async () => {
  const { url, inspector, jobs, owner, shell, fake } = await inspected({ maxConcurrentJobsPerOwner: 4 })
  const { page } = await open(url, { viewport: { width: 1360, height: 730 } })
  await textsOf(page, '#empty h2').toEqual(['No jobs yet'])
  await snap(page, 'empty')

  const reviewer = jobs.createOwner('code-review')
  const ticks = `for n in 1 2 3 4 5; do echo "GET /api/orders/$n 200"; sleep 0.2; done`
  await jobs.wait(shell('sleep 0.6', { label: 'npm ci' }), 10_000, owner)
  const server = shell(
    `trap 'echo closing connections; sleep 0.5; trap - TERM; kill $$' TERM; echo 'listening on :3000'; ${ticks}; sleep 600 & wait`,
    { label: 'npm run dev' },
  )
  shell('sleep 600', { label: 'tsc --watch' })
  await jobs.wait(shell('sleep 0.5; exit 1', { label: 'npm test -- orders' }), 10_000, owner)
  shell('sleep 0.3', { label: 'git diff main --stat', owner: reviewer })
  await jobs.wait(shell('sleep 0.7', { label: 'npm test -- orders' }), 10_000, owner)
  shell('sleep 0.4', { label: 'npm run lint', owner: reviewer })
  shell('sleep 600', { label: 'playwright test checkout', owner: reviewer })
  await fake({ kind: 'fetch', label: 'Download the CI logs', owner: reviewer }).settle({
    status: 'failed',
    detail: 'connection reset',
  })
  await jobs.watch(server, 10_000, owner, { pattern: 'orders/5' })
  await rowOf(page, server).click()
  await snap(page, 'running')
  await page.getByRole('button', { name: 'Stop' }).click()
  await textsOf(page, '#job-status').toEqual(['killed'])
  shell('sleep 600', { label: 'npm run dev -- --port 3001' })
  await textsOf(page, '#counts .status').toContain('3 running')

  await snap(page, 'readme', { x: 0, y: 0, width: 1360, height: 688 })
  const backgrounds = []
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme })
    expect(await lowContrast(page)).toEqual([])
    backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor))
    await snap(page, colorScheme)
  }
  expect(backgrounds[0]).not.toBe(backgrounds[1])

  const long = shell(`echo ${'wide'.repeat(300)}; sleep 600`, { owner: jobs.createOwner('o'.repeat(200)) })
  await rowOf(page, long).click()
  await textsOf(page, '#output').toEqual([`${'wide'.repeat(300)}\n`])
  for (const width of [1360, 920, 700, 360]) {
    await page.setViewportSize({ width, height: 720 })
    await eventually(() => overflowing(page)).toEqual([])
    await textsOf(page, '#follow').toEqual([])
    await snap(page, `width-${width}`)
  }

  await page.setViewportSize({ width: 1360, height: 720 })
  await page.emulateMedia({ colorScheme: 'light' })
  await inspector.close()
  await textsOf(page, '#connection').toEqual(['Disconnected'])
  await snap(page, 'disconnected')
})

const overflowing = (page) =>
  page
    .locator('html, #jobs, #job, #output, .toolbar, .owner')
    .evaluateAll((all) =>
      all.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.cloneNode().outerHTML),
    )

/** The visible texts that fall short of WCAG's ratio of 4.5 against what is behind them. */
const lowContrast = (page) =>
  page.locator('body :not(svg *)').evaluateAll((all) => {
    const luminance = (colour) => {
      const [r, g, b] = colour.match(/[\d.]+/g).map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4)
      return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
    }
    const behind = (element) => {
      const { backgroundColor } = getComputedStyle(element)
      return backgroundColor === 'rgba(0, 0, 0, 0)' ? behind(element.parentElement) : backgroundColor
    }
    return all
      .filter((element) => element.checkVisibility() && element.firstChild?.nodeValue?.trim())
      .filter((element) => {
        const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element))
        return Math.max(ratio, 1 / ratio) < 4.5
      })
      .map((element) => element.textContent)
  })
