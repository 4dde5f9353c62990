import { readFileSync } from 'node:fs'
import { describe, expect, onTestFinished, test } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { createOutputLog, fromJob } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { viewerAt } from '../adapters/hosts/inspector/viewer.js'
import { person } from '../adapters/hosts/cli/person.js'
import { handJob } from '../support/core.js'
import { eventually, runHost } from '../support/processes.js'
import { browsers, useBrowser } from './support/browser.js'
import { inspected, inspectedProgram, rowOf, textsOf } from './support/inspected.js'

const seq = (from, to) => Array.from({ length: to - from + 1 }, (_, n) => `${from + n}\n`).join('')
const endsWith = (page, end) =>
  eventually(async () => (await page.textContent('#output')).slice(-end.length)).toBe(end)
const belowPx = (page) =>
  page.locator('#log').evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)
const selected = (page) => page.evaluate(() => String(getSelection()).trim())
const screenOf = (page) => eventually(() => page.textContent('.xterm-rows'))

/** The line near the top of the log's box. */
const lineInSight = (page) =>
  page.locator('#log').evaluate((box) => {
    const { left, top } = box.getBoundingClientRect()
    const { offsetNode, offset } = document.caretPositionFromPoint(left + 17, top + 60)
    return /.*/.exec(offsetNode.data.slice(offsetNode.data.lastIndexOf('\n', offset - 1) + 1))[0]
  })

const select = (page, text) =>
  page.locator('#output').evaluate((output, text) => {
    const node = [...output.children].findLast((block) => block.textContent.includes(text)).firstChild
    const start = node.data.indexOf(text)
    getSelection().setBaseAndExtent(node, start, node, start + text.length)
  }, text)

const searchFor = (page, text) => page.getByRole('searchbox', { name: 'Search' }).fill(text)

/** The text of the current match, if it is in sight. */
const matchInSight = (page) =>
  eventually(() =>
    page.locator('#log').evaluate((box) => {
      const { top, bottom } = box.getBoundingClientRect()
      const isInSight = (range) =>
        range.getBoundingClientRect().top > top && range.getBoundingClientRect().top < bottom
      return [...(CSS.highlights.get('current') ?? [])].filter(isInSight).map(String).join()
    }),
  )

const startDownload = async (page) =>
  (await Promise.all([page.waitForEvent('download'), page.click('#download')]))[0]

/** The page of `ui`, and a host that sends itself a signal when the middle of its log is first read. */
async function hostUnderUi(open, signal) {
  const me = person()
  const source = `
    import { createJobRegistry, createOutputLog } from 'xstate-jobs'
    import { shareJobs } from 'xstate-jobs/inspector'
    const jobs = createJobRegistry({ inspect: (await shareJobs()).inspect })
    jobs.attachController('test')
    const log = createOutputLog()
    for (let line = 1; line <= 200_000; line++) log.write(line + '\\n')
    const bytes = log.bytes.bind(log)
    log.bytes = (from, to) => {
      if (from <= 600_000 && 600_000 < to) {
        log.bytes = bytes
        process.kill(process.pid, '${signal}')
      }
      return bytes(from, to)
    }
    jobs.start({ kind: 'long', label: 'long', run: () => ({ log, done: new Promise(() => {}), cancel() {} }) })
    process.stdin.resume()`
  const { child } = runHost(source, { env: { HOME: me.home } })
  let printed = ''
  me.run('ui').stdout.on('data', (chunk) => (printed += chunk))
  await eventually(() => printed).toMatch(/http:\S+\n/)
  const opened = await open(/http:\S+/.exec(printed)[0])
  await endsWith(opened.page, '\n200000\n')
  return { ...opened, child }
}

describe.each(browsers)('%s', (browser) => {
  const open = useBrowser(browser)
  const inChromium = test.runIf(browser === 'chromium')

  test('a selection holds in a long live log, and in a progress bar', async () => {
    const { url, fake } = await inspected()
    const job = fake()
    job.write(seq(1, 3000))
    const { page } = await open(url)
    await endsWith(page, '\n3000\n')
    expect(await belowPx(page)).toBeLessThan(2)
    await select(page, '2999')
    job.write(`${seq(3001, 6000)}fetching 10%`)
    await endsWith(page, 'fetching 10%')
    expect(await selected(page)).toBe('2999')

    await select(page, 'fetching')
    job.write('\rfetching 50%\rfetching 99%')
    await job.settle()
    await textsOf(page, '#job-status').toEqual(['completed'])
    expect(await selected(page)).toBe('fetching')
    await page.evaluate(() => getSelection().removeAllRanges())
    await endsWith(page, '\n6000\nfetching 10%␍\nfetching 50%␍\nfetching 99%')
  })

  test('reading on after scrolling back in a fast log goes in order', async () => {
    const { url, fake } = await inspected()
    const job = fake()
    job.write(seq(1, 500))
    const { page } = await open(url)
    await endsWith(page, '\n500\n')
    await page.locator('#log').evaluate((box) => (box.scrollTop = 2000))
    await textsOf(page, '#follow').toHaveLength(1)
    const place = await lineInSight(page)
    job.write(seq(501, 70_000))
    await job.settle()
    await eventually(() => page.locator('#output > *').count()).toBeGreaterThan(5)
    expect(await lineInSight(page)).toBe(place)

    // Each leap is by a known number of lines, and lands on the line that is so far on, whatever has been trimmed.
    for (let line = Number(place); line < 60_000;) {
      await eventually(() => belowPx(page)).toBeGreaterThan(1500)
      const leap = await page.locator('#log').evaluate((box) => {
        const lines = Math.floor((box.scrollHeight - box.scrollTop - box.clientHeight - 100) / 18)
        box.scrollTop += 18 * lines
        return lines
      })
      expect(Number(await lineInSight(page))).toBe((line += leap))
    }
    await page.getByRole('button', { name: 'Jump to the end' }).click()
    await endsWith(page, '\n70000\n')
  })

  test('the wheel stops the following of a flood, and what is in sight then stays', async () => {
    const { url, fake } = await inspected()
    const job = fake()
    const burst = seq(1, 3000).replaceAll('\n', `${' flood'.repeat(20)}\n`)
    const flood = setInterval(() => job.write(burst), 50)
    onTestFinished(() => clearInterval(flood))
    const { page } = await open(url)
    await textsOf(page, '#earlier').toHaveLength(1)
    await page.hover('#log')
    await page.mouse.wheel(0, -300)
    await textsOf(page, '#follow').toHaveLength(1)
    const first = await page.locator('#output > *').first().elementHandle()
    await eventually(() => belowPx(page)).toBeGreaterThan(20_000)
    expect(await first.evaluate((block) => block.isConnected)).toBe(true)
  })

  inChromium('a note says that output is missing only when it is, and how much', async () => {
    const { url, jobs, owner, shell } = await inspected()
    const log = createOutputLog({ memoryBytes: 2000 })
    log.write(seq(1, 2000))
    const capped = handJob({ owner, hooks: { log } })
    const ids = [shell('seq 5000; printf Done'), shell('seq 2000'), jobs.start(capped.job)]
    const { page } = await open(url)
    for (const [id, text] of [
      [ids[0], `${seq(1, 5000)}Done`],
      [ids[1], seq(1, 2000)],
    ]) {
      await rowOf(page, id).click()
      await textsOf(page, '#output, .note').toEqual([text])
    }
    await rowOf(page, ids[2]).click()
    await page.locator('#log').press('Home')
    await textsOf(page, '.note').toEqual([
      `${log.droppedBytes.toLocaleString('en')} bytes of output no longer kept`,
    ])
    expect(await page.textContent('#output')).toMatch(/^1\n2\n[^]*\n2000\n$/)
    await capped.settle()
  })

  test('a long log is paged back, searched and downloaded whole', async () => {
    const { url, fake } = await inspected()
    const job = fake()
    const text = `${seq(1, 100)}early \x1b[31mFault\x1b[0m here\n${seq(101, 60_000)}late fault\n${seq(60_001, 60_100)}`
    job.write(text)
    const { page, downloads } = await open(url)
    await endsWith(page, '\n60100\n')
    const note = await page.textContent('#earlier')
    expect(note).toBe(
      `${(text.length - (await page.textContent('#output')).length).toLocaleString('en')} bytes earlier`,
    )
    const first = parseInt(await page.textContent('#output'))
    await page.locator('#log').evaluate((box) => (box.scrollTop = 0))
    await textsOf(page, '#earlier').not.toEqual([note])
    expect(Math.abs(Number(await lineInSight(page)) - first)).toBeLessThan(15)
    expect(await page.textContent('#output')).toContain(seq(first - 50, first + 50))

    const marked = () => page.evaluate(() => [...CSS.highlights.get('current')].map(String))
    await page.getByRole('searchbox', { name: 'Search' }).fill('fault')
    await textsOf(page, '#matches').toEqual(['1 of 2'])
    expect(await marked()).toEqual(['Fault'])
    expect(Math.abs(Number(await lineInSight(page)) - 95)).toBeLessThan(6)
    await page.keyboard.press('Enter')
    await textsOf(page, '#matches').toEqual(['2 of 2'])
    expect(await marked()).toEqual(['fault'])

    await page.getByRole('button', { name: 'Go to the start' }).click()
    await textsOf(page, '#earlier').toEqual([])
    expect(await page.textContent('#output')).toMatch(/^1\n2\n/)
    await page.click('#download')
    await eventually(downloads).toContain(text.replace('\x1b[31m', '').replace('\x1b[0m', ''))
  })

  test('colours last across lines and updates, and other sequences leave only their text', async () => {
    const { url, fake } = await inspected()
    const job = fake()
    job.write('plain \x1b[1;32mgreen\n')
    const { page } = await open(url)
    await endsWith(page, 'green\n')
    job.write(
      'still\x1b[0m \x1b[38;5;124mred\x1b[m \x1b]8;;http://127.0.0.1/x\x07link\x1b]8;;\x07\x1b[?25l ab\bc\r\n',
    )
    await textsOf(page, '#output').toEqual(['plain green\nstill red link ab␈\nc\n'])
    const styles = await page
      .locator('#output span')
      .evaluateAll((all) => all.map((one) => getComputedStyle(one).color))
    expect(styles).toEqual(['rgb(23, 117, 63)', 'rgb(23, 117, 63)', 'rgb(175, 0, 0)'])
    expect(await page.locator('#output a').count()).toBe(0)
  })

  test.each([
    ['a 72 KB line of Japanese', `${'日本語の行'.repeat(4800)}終わり\n`, '行終わり'],
    ['a word across a 32 KB boundary', `${'x'.repeat(32 * 1024 - 3)}needle${'y'.repeat(100)}\n`, 'needle'],
    [
      'a word across the cut in a huge line',
      `${'x '.repeat(128 * 1024 - 2)}needle${' y'.repeat(100)}\n`,
      'needle',
    ],
    [
      '5,000 frames of a progress bar',
      `start\n${seq(1, 5000).replaceAll('\n', ' of 5000 files fetched (1%)\r')}\nend\n`,
      '5000 of',
    ],
    ['an error between two carriage returns', 'at 10%\rERROR: bad sum\rat 100%\n', 'ERROR: bad sum'],
  ])('%s is the same on the page, in a search, in a download and for the model', async (_, output, word) => {
    const { url, jobs, owner, fake } = await inspected()
    fake().write(output)
    const { text } = jobs.peek('bash-1', owner)
    expect(text).not.toContain('\ufffd')
    const { page, downloads } = await open(url)
    await searchFor(page, word)
    await textsOf(page, '#matches').toEqual(['1 of 1'])
    await matchInSight(page).toBe(word)
    await textsOf(page, '#output, .note').toEqual([text])
    await page.click('#download')
    await eventually(downloads).toContain(text)
  })

  test('a search counts matches as they arrive, and goes to the next one even from a selection', async () => {
    const { url, fake } = await inspected()
    const job = fake()
    job.write(seq(1, 100))
    const { page } = await open(url)
    await searchFor(page, 'fault')
    await textsOf(page, '#matches').toEqual(['No match'])
    job.write('first Fault')
    await textsOf(page, '#matches').toEqual(['1 found'])
    job.write(`\n${seq(101, 60_000)}second FAULT\n`)
    await textsOf(page, '#matches').toEqual(['2 found'])
    await page.click('#next-match')
    await matchInSight(page).toBe('Fault')
    await select(page, 'first')
    await page.locator('#next-match').dispatchEvent('click')
    await matchInSight(page).toBe('FAULT')
    await textsOf(page, '#matches').toEqual(['2 of 2'])
  })

  test('Enlarge keeps the place among wrapped lines, and the ends of a long log are one step away', async () => {
    const { url, fake } = await inspected()
    fake().write(seq(1, 5000).replaceAll('\n', `${' wide'.repeat(26)}\n`))
    const { page } = await open(url)
    const isAt = (line) =>
      eventually(async () => Math.abs(parseInt(await lineInSight(page)) - line)).toBeLessThan(4)
    await endsWith(page, 'wide\n')
    await page.locator('#log').evaluate((box) => (box.scrollTop -= 3000))
    await textsOf(page, '#to-start').toHaveLength(1)
    const line = parseInt(await lineInSight(page))
    for (const button of ['Enlarge', 'Shrink']) {
      await page.locator('#output-section').getByText(button).click()
      await isAt(line)
    }
    await page.getByRole('button', { name: 'Go to the start' }).click()
    await isAt(1)
    await page.keyboard.press('End')
    await endsWith(page, `\n5000${' wide'.repeat(26)}\n`)
    await eventually(() => belowPx(page)).toBeLessThan(2)
    await page.keyboard.press('Home')
    await isAt(1)
  })

  inChromium('a reader in the middle of a log still has its ending once the host has gone', async () => {
    const { url, child } = await inspectedProgram(`
      const id = shell('seq 400000; read; echo the cause; exit 1', { stdin: true })
      await line()
      jobs.input(id, '\\n')`)
    const { page } = await open(url)
    await endsWith(page, '\n400000\n')
    await searchFor(page, '100000')
    await matchInSight(page).toBe('100000')
    child.stdin.write('\n')
    await textsOf(page, '#connection').toEqual(['Ended'])
    await textsOf(page, '#output .note').toEqual([expect.stringMatching(/^[\d,]+ bytes cannot be fetched$/)])
    await matchInSight(page).toBe('100000')
    await page.getByRole('button', { name: 'Jump to the end' }).click()
    await endsWith(page, '\n400000\nthe cause\n')
    expect(await belowPx(page)).toBeLessThan(2)
    await searchFor(page, 'cause')
    await textsOf(page, '#matches').toEqual(['1 of 1 in what the page holds'])
  })

  inChromium('a paused host only pauses a download and a search', async () => {
    const { page, child } = await hostUnderUi(open, 'SIGSTOP')
    const download = await startDownload(page)
    await textsOf(page, '.about').toEqual([expect.stringContaining('not answering')])
    await searchFor(page, '199999')
    await textsOf(page, '#matches').toEqual(['Searching 0%'])
    child.kill('SIGCONT')
    await textsOf(page, '#matches').toEqual(['1 of 1'])
    expect(readFileSync(await download.path(), 'utf8') === seq(1, 200_000)).toBe(true)
  })

  test('a download fails if its host dies', async () => {
    const { page } = await hostUnderUi(open, 'SIGKILL')
    expect(await (await startDownload(page)).failure()).not.toBeNull()
  })

  test.each(['light', 'dark'])('every colour can be read in the %s theme', async (colorScheme) => {
    const { url, fake } = await inspected()
    const codes = [
      '38;5;231',
      '38;5;16',
      '48;5;17',
      '48;5;231',
      '34;48;5;17',
      '38;5;244;48;5;244',
      '38;2;250;250;0',
      '30;40',
    ]
    fake().write(codes.map((code) => `\x1b[${code}m${code}\x1b[0m\n`).join(''))
    const { page } = await open(url)
    await page.evaluate((scheme) => (document.documentElement.style.colorScheme = scheme), colorScheme)
    await textsOf(page, '#output span').toEqual(codes)
    const contrasts = await page.locator('#output span').evaluateAll((spans) => {
      const luminance = (colour) => {
        const [red, green, blue] = colour.match(/\d+/g).map((level) => ((level / 255 + 0.055) / 1.055) ** 2.4)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
      }
      return spans.map((span) => {
        const filled = span.style.backgroundColor ? span : span.closest('#log')
        const ratio =
          luminance(getComputedStyle(span).color) / luminance(getComputedStyle(filled).backgroundColor)
        return Math.max(ratio, 1 / ratio)
      })
    })
    expect(Math.min(...contrasts)).toBeGreaterThan(4.4)
  })

  inChromium('the output of a fromJob job is kept after its record has gone', async () => {
    const { url, inspector, fake } = await inspected()
    fake()
    const work = createFakeJob({ kind: 'build' })
    const machine = createMachine({ invoke: { src: fromJob(() => work) } })
    const actor = createActor(machine, { inspect: inspector.inspect }).start()
    work.write(seq(1, 3000))
    const { page } = await open(url)
    await rowOf(page, 'build-1').click()
    await endsWith(page, '\n3000\n')
    await rowOf(page, 'bash-1').click()
    work.write('the end\n')
    await work.settle()
    actor.stop()
    await rowOf(page, 'build-1').click()
    await textsOf(page, '#output, .note').toEqual([`${seq(1, 3000)}the end\n`])
  })

  test('a terminal shows its screen and takes typing, and the page answers none of its queries', async () => {
    const { url, jobs, owner, shell } = await inspected()
    const queries = String.raw`\e]11;?\a\e[?1004h\e[?2004$p\eP$qm\e\\\e[18t`
    const hidden = String.raw`\e]52;c;aGk=\a\e]8;;http://127.0.0.1/x\alink\e]8;;\a`
    const id = shell(
      String.raw`printf 'gone\e[2J\e[3;5Hname? ${queries}${hidden}'; stty -echo; IFS= read -r typed; printf 'got %q.' "$typed"; sleep 600`,
      { tty: { columns: 60, rows: 10 } },
    )
    const { page } = await open(url)
    await screenOf(page).toMatch(/^\s+name\?\slink\s*$/)
    expect(await page.locator('#screen [class*=underline]').count()).toBe(0)
    await page.click('.xterm-screen')
    await page.keyboard.type('Ada/')
    for (const key of ['ArrowUp', 'Enter']) await page.keyboard.press(key)
    await screenOf(page).toMatch(/got\s\$'Ada\/\\E\[A'\./)

    await page.keyboard.press('Control+]')
    expect(await page.evaluate(() => document.activeElement.id)).toBe('jobs')
    await page.getByRole('button', { name: 'Log', exact: true }).click()
    await textsOf(page, '#output').toEqual([expect.stringContaining('got')])
    expect(jobs.get(id, owner).status).toBe('running')
  })

  inChromium("the screen takes the size that attach gives the job's terminal", async () => {
    const { url, shell } = await inspected()
    shell('echo ready; sleep 600', { tty: { columns: 60, rows: 10 } })
    const { page } = await open(url)
    await screenOf(page).toContain('ready')
    const [{ key }] = await viewerAt(url).list()
    await fetch(`${url}resize?job=${key}&columns=70&rows=17`, { method: 'POST' })
    await eventually(() => page.locator('.xterm-rows > div').count()).toBe(17)
    await screenOf(page).toContain('ready')
  })

  inChromium('a job with only stdin takes lines, and the end of its input', async () => {
    const { url, shell } = await inspected()
    shell('tr a-z A-Z', { stdin: true })
    const { page } = await open(url)
    await textsOf(page, '#later').toEqual(['No output yet.'])
    await page.getByLabel('A line for the job').fill('a&b=c')
    await page.keyboard.press('Enter')
    await page.getByRole('button', { name: 'Close input' }).click()
    await textsOf(page, '#job-status, #output, #input').toEqual(['completed', 'A&B=C\n'])
  })
})
