import { describe, expect, test } from 'vitest'
import { eventually } from '../support/processes.js'
import { browsers, useBrowser } from './support/browser.js'
import { inspected, inspectedProgram, rowOf, textsOf } from './support/inspected.js'

const screenOf = (page) =>
  eventually(async () =>
    (await page.locator('.xterm-rows > div').allTextContents()).join('\n').replaceAll('\xa0', ' '),
  )
const showsLine = String.raw`stty -echo; IFS= read -r typed; printf 'got %q.' "$typed"; sleep 600`

describe.each(browsers)('%s', (browser) => {
  const open = useBrowser(browser)
  const inChromium = test.runIf(browser === 'chromium')

  test('a full-screen program that is opened after 600 KB has its screen and its arrow keys', async () => {
    const { url, jobs, owner, shell } = await inspected()
    const id = shell(
      String.raw`printf '\e[?1049h\e[?1h\e[Htitle'; printf '\e[3;1Hframe %d' $(seq 40000); printf '\e[5;1Hdone\n'; ${showsLine}`,
      { tty: { columns: 60, rows: 10 } },
    )
    await jobs.watch(id, 60_000, owner, { pattern: 'done' })
    const { page } = await open(url)
    await screenOf(page).toMatch(/^title\s+frame 40000\s+done/)
    await page.click('.xterm-screen')
    for (const key of ['ArrowUp', 'Enter']) await page.keyboard.press(key)
    await screenOf(page).toContain(String.raw`got $'\EOA'.`)
  })

  test('the wheel scrolls a tall terminal and types nothing, and new output leaves it there', async () => {
    const { url, jobs, owner, shell } = await inspected()
    const id = shell(`seq 58; ${showsLine}`, { tty: { columns: 60, rows: 60 } })
    const { page } = await open(url)
    const scrolled = () => page.locator('#screen').evaluate((frame) => frame.scrollTop)
    await eventually(scrolled).toBeGreaterThan(100)
    await page.hover('#screen', { position: { x: 100, y: 100 } })
    await eventually(() => page.mouse.wheel(0, -2000).then(scrolled)).toBe(0)
    jobs.input(id, 'only this\n', owner)
    await screenOf(page).toContain(String.raw`got only\ this.`)
    expect(await scrolled()).toBe(0)
  })

  inChromium('Ctrl-V pastes', async () => {
    const { url, shell } = await inspected()
    shell(`echo ready; ${showsLine}`, { tty: true })
    const { page } = await open(url)
    await screenOf(page).toContain('ready')
    await page.fill('#filter', 'ready')
    for (const key of ['Control+a', 'Control+x']) await page.keyboard.press(key)
    await page.click('.xterm-screen')
    for (const key of ['Control+v', 'Enter']) await page.keyboard.press(key)
    await screenOf(page).toContain('got ready.')
  })

  inChromium('a program that exits leaves the screens of its terminals, shown or not', async () => {
    const { url, child } = await inspectedProgram(`
      shell('echo never shown', { tty: true })
      const id = shell('echo first; read; echo last', { tty: true })
      await line()
      jobs.input(id, '\\n')`)
    const { page } = await open(url)
    await screenOf(page).toContain('first')
    child.stdin.write('\n')
    await eventually(() => child.exitCode).toBe(0)
    await textsOf(page, '#connection').toEqual(['Ended'])
    await rowOf(page, 'bash-1').click()
    await screenOf(page).toContain('never shown')
    await rowOf(page, 'bash-2').click()
    await screenOf(page).toMatch(/first\s+last/)
  })
})
