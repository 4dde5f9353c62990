import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { shellJob } from 'xstate-jobs/shell'
import { createFakeJob } from 'xstate-jobs/testing'
import { eventually } from '../support/processes.js'
import { useBrowser } from './support/browser.js'
import { attributesOf, inspected, rowOf, textsOf } from './support/inspected.js'

const open = useBrowser()

/** With SCREENSHOTS set to a directory, each state is saved there. The README's picture is readme.png. */
async function snap(page, name, clip?) {
  const directory = process.env.SCREENSHOTS
  if (directory) await page.screenshot({ path: join(directory, `${name}.png`), fullPage: true, clip })
}

const testRun = String.raw`printf '\e[1;46m RUN \e[0m \e[36mv4.1\e[0m \e[2m~/shop\e[0m\n\n \e[32m✓\e[0m cart.test.ts \e[2m(14 tests)\e[0m\n \e[32m✓\e[0m prices.test.ts \e[2m(31 tests)\e[0m\n \e[31m✗\e[0m orders.test.ts \e[2m(9 tests, \e[0m\e[31m1 failed\e[0m\e[2m)\e[0m\n\n\e[1;41m FAIL \e[0m orders.test.ts > refunds the shipping too\n\e[1;31mAssertionError\e[0m: expected \e[31m40\e[0m to be \e[32m45\e[0m\n  \e[36mat orders.test.ts:88:24\e[0m\n\n \e[2mTests\e[0m \e[1;31m1 failed\e[0m | \e[1;32m53 passed\e[0m\n'`

test('an agent’s day is readable in light and dark, and fits every width', async () => {
  vi.spyOn(process, 'cwd').mockReturnValueOnce('/projects/shop')
  const { url, inspector, jobs, owner, cwd, shell, fake } = await inspected({ maxConcurrentJobsPerOwner: 5 })
  const { page } = await open(url, { viewport: { width: 1400, height: 745 } })
  await textsOf(page, '#empty h2').toEqual(['No jobs yet'])
  await snap(page, 'empty')

  const ended = (command, label) => jobs.wait(shell(command, { label }), 20_000, owner)
  await ended('sleep 0.5', 'npm ci')
  const server = shell(`trap 'sleep 0.3; trap - TERM; kill $$' TERM; sleep 600 & wait`, {
    label: 'npm run dev',
  })
  const prompt = shell(String.raw`printf '\e[32m?\e[0m \e[1mName of the migration\e[0m '; read`, {
    label: 'npx prisma migrate dev',
    tty: { columns: 80, rows: 24 },
  })
  const review = createFakeJob({ kind: 'workflow', label: 'Review the changes to checkout', owner })
  const agents = ['cart', 'orders', 'payment'].map((name) =>
    createFakeJob({ kind: 'subagent', label: `Review src/checkout/${name}.ts` }),
  )
  let inner
  jobs.start({ ...review, run: (stored, self) => ((inner = self.jobs), review.run(stored)) })
  const reviewers = inner.createOwner('agents')
  for (const agent of agents) inner.start({ ...agent, owner: reviewers })
  await ended('sleep 0.4', 'npm run lint')
  await agents[0].settle()
  const step = (command, label, onDone) => ({
    invoke: { src: fromJob(() => shellJob({ command, label, cwd }), { registry: jobs }), onDone },
  })
  const states = {
    build: step('sleep 0.3', 'npm run build', 'deploy'),
    deploy: step('sleep 600', 'fly deploy --remote-only', 'live'),
    live: { type: 'final' },
  }
  const release = createActor(createMachine({ id: 'release', initial: 'build', states }), {
    inspect: inspector.inspect,
  }).start()
  onTestFinished(() => void release.stop())
  jobs.interrupt(server, owner, 'stopped by a person')
  const { id: tests } = await ended(`sleep 0.7; ${testRun}; exit 1`, 'npm test')
  await fake({ kind: 'fetch', label: 'Download the CI logs' }).settle({
    status: 'failed',
    detail: 'connection reset',
  })
  shell('sleep 600', { label: 'npm run dev -- --port 3001' })
  await rowOf(page, tests).click()
  await attributesOf(page, '#chart .current', 'data-state').toEqual(['completed'])
  await textsOf(page, '#actors button').toHaveLength(3)
  await page.mouse.move(0, 0)
  await snap(page, 'readme', { x: 0, y: 0, width: 1400, height: 710 })
  await rowOf(page, server).click()
  await attributesOf(page, '#chart .current', 'data-state').toEqual(['killed'])
  await snap(page, 'stopped')
  expect(await page.locator('#chart').evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0)
  await page.click('#charts .enlarge')
  await attributesOf(page, '#chart .leaf', 'data-state').toContain('detached')
  await snap(page, 'whole-chart')
  await page.click('#charts .enlarge')
  await rowOf(page, tests).click()

  const backgrounds = []
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme })
    expect(await lowContrast(page)).toEqual([])
    backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor))
    for (const [width, height] of [
      [390, 860],
      [667, 375],
      [844, 390],
      [960, 860],
      [1280, 720],
      [1440, 860],
    ]) {
      await page.setViewportSize({ width, height })
      await eventually(() => overflowing(page)).toEqual([])
      await snap(page, `${colorScheme}-${width}`)
    }
  }
  expect(backgrounds[0]).not.toBe(backgrounds[1])
  await rowOf(page, prompt).click()
  await textsOf(page, '.xterm-rows').toEqual([expect.stringContaining('migration')])
  await snap(page, 'terminal')

  const long = shell(`echo ${'wide'.repeat(300)}; sleep 600`, { owner: jobs.createOwner('o'.repeat(200)) })
  await rowOf(page, long).click()
  await textsOf(page, '#output').toEqual([`${'wide'.repeat(300)}\n`])
  for (const width of [1360, 920, 700, 360]) {
    await page.setViewportSize({ width, height: 720 })
    await eventually(() => overflowing(page)).toEqual([])
    await textsOf(page, '#follow').toEqual([])
  }
})

const overflowing = (page) =>
  page
    .locator('html, #jobs, #job, #log, .toolbar, .strip, .owner')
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
