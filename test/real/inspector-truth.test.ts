import { describe, expect, onTestFinished, test } from 'vitest'
import { eventually, isAlive } from '../support/processes.js'
import { browsers, useBrowser } from './support/browser.js'
import { attributesOf, inspected, inspectedProgram, rowOf, textsOf } from './support/inspected.js'

describe.each(browsers)('%s', (browser) => {
  const open = useBrowser(browser)
  const inChromium = test.runIf(browser === 'chromium')

  test('one exit 1 among 300 jobs has its own mark at every width, and a count that finds it', async () => {
    const { url, fake } = await inspected()
    for (let n = 1; n <= 300; n++) await fake().settle({ data: { exitCode: n === 17 ? 1 : 0 } })
    const { page } = await open(url)
    await textsOf(page, '#counts button').toEqual(['1 exited non-zero', '299 completed'])
    const shapeOf = () =>
      page
        .locator('.row .status')
        .first()
        .evaluate((mark) => getComputedStyle(mark, '::before').clipPath)
    const tick = await shapeOf()

    await page.getByRole('button', { name: '1 exited non-zero' }).click()
    for (const width of [1360, 960, 360]) {
      await page.setViewportSize({ width, height: 650 })
      await textsOf(page, '.row :is(.id, .words)').toEqual(['bash-17', 'exit 1'])
      expect(await shapeOf()).not.toBe(tick)
    }
  })

  test('a program that exits with its last job leaves its ending, its output and that of the others', async () => {
    const { url, child } = await inspectedProgram(`
      shell('echo never shown; exit 2')
      const id = shell('echo first; read; echo last; exit 1', { stdin: true })
      await line()
      jobs.input(id, '\\n')`)
    const { page } = await open(url)
    await textsOf(page, '#output').toEqual(['first\n'])
    child.stdin.write('\n')
    await eventually(() => child.exitCode).toBe(0)
    await textsOf(page, '#connection, #job-status, #output').toEqual(['Ended', 'exit 1', 'first\nlast\n'])

    await rowOf(page, 'bash-1').click()
    await textsOf(page, '#output').toEqual(['never shown\n'])
    await rowOf(page, 'bash-2').click()
    await textsOf(page, '#output').toEqual(['first\nlast\n'])
    await page.getByText('Chart', { exact: true }).click()
    await attributesOf(page, '#chart .current', 'data-state').toEqual(['completed'])
  })

  inChromium('a job whose ending was never heard reads "last seen running"', async () => {
    const { url, child } = await inspectedProgram(`shell('echo hi; sleep 600')`)
    const { page } = await open(url)
    await textsOf(page, '#output').toEqual(['hi\n'])
    child.kill('SIGKILL')
    await textsOf(page, '#counts button, #connection, .words, #output, #later').toEqual([
      '1 last seen running',
      'Disconnected',
      'last seen running',
      'hi\n',
      'Any later output cannot be fetched.',
    ])
    expect(await page.isDisabled('#stop')).toBe(true)
  })

  test('Stop acts only on a job in view', async () => {
    const { url, fake } = await inspected()
    const [kept, hidden] = [fake({ label: 'kept' }), fake({ label: 'hidden' })]
    const { page } = await open(url)
    await textsOf(page, '#job-label').toEqual(['hidden'])
    await page.getByRole('searchbox', { name: 'Filter' }).fill('kept')
    await textsOf(page, '#out-of-view').toHaveLength(1)
    expect(await page.isDisabled('#stop')).toBe(true)
    await page.getByRole('button', { name: 'Show it' }).click()
    await page.click('.owner .fold')
    await textsOf(page, '.row, .inside').toEqual(['2 inside'])
    expect(await page.isDisabled('#stop')).toBe(true)

    await page.getByRole('button', { name: 'Show it' }).click()
    await page.click('#stop')
    await eventually(() => [kept.cancels, hidden.cancels]).toEqual([[], ['stopped by a person']])
  })

  test('the address holds the choice and the filters, through a reload and Back', async () => {
    const { url, fake } = await inspected()
    fake({ label: 'job one' })
    const { page } = await open(url)
    await textsOf(page, '#job-label').toEqual(['job one'])
    fake({ label: 'job two' })
    await textsOf(page, '.row').toHaveLength(2)
    await page.reload()
    await textsOf(page, '#job-label').toEqual(['job one'])

    await rowOf(page, 'bash-2').click()
    await page.getByRole('searchbox', { name: 'Filter' }).fill('two')
    await page.getByLabel('Live only').check()
    await page.reload()
    await textsOf(page, '.label, #job-label').toEqual(['job two', 'job two'])
    expect(await page.getByLabel('Live only').isChecked()).toBe(true)
    await page.evaluate(() => history.go(-3))
    await textsOf(page, '.label, #job-label').toEqual(['job two', 'job one', 'job one'])
    expect(await page.inputValue('#filter')).toBe('')
  })

  inChromium('a chosen job that is dropped gives way to no other', async () => {
    const { url, fake } = await inspected({ onWarning() {} })
    await fake({ label: 'early' }).settle()
    const { page } = await open(url)
    await textsOf(page, '#job-label').toEqual(['early'])
    for (let count = 0; count < 2000; count++) await fake().settle()
    fake({ label: 'live' })
    await textsOf(page, '#counts button').toEqual(['1 running', '2,000 completed'])
    await textsOf(page, '#dropped, #job-label, #stop').toEqual([
      expect.stringContaining('no longer'),
      'early',
    ])
    expect(await page.locator('.row').count()).toBeLessThan(50)
    await page.reload()
    await textsOf(page, '#job-id, #dropped, #stop').toEqual([
      'Not found',
      expect.stringContaining('no longer'),
    ])
  })

  test('at 960 px, ids are whole and labels can be told apart', async () => {
    const { url, fake } = await inspected({ maxConcurrentJobsPerOwner: 12 })
    const labelOf = (n) =>
      `Review src/files/of/a/package/with/a/long/name/in/a/deep/folder/part${n}.ts for bugs, and report them all`
    for (let n = 10; n < 22; n++) fake({ kind: 'subagent', label: labelOf(n) })
    const { page } = await open(url, { viewport: { width: 960, height: 690 } })
    await textsOf(page, '.row').toHaveLength(12)
    const readable = (cells) =>
      cells.map((cell) =>
        cell.textContent.slice(
          0,
          Math.floor((cell.textContent.length * cell.clientWidth) / cell.scrollWidth),
        ),
      )
    expect(new Set(await page.locator('.label').evaluateAll(readable)).size).toBe(12)
    expect((await page.locator('.row .id').evaluateAll(readable))[0]).toBe('subagent-12')
  })

  inChromium('the filter matches numbers whole, exit codes exactly, and a phrase in quotes', async () => {
    const { url, jobs, fake } = await inspected()
    const owners = ['chat-10', 'chat-1-copy'].map((id) => jobs.createOwner(id))
    for (let n = 1; n <= 11; n++) {
      const exitCode = { 2: 1, 3: 10 }[n] ?? 0
      const more = n > 2 && { owner: owners[n === 3 ? 1 : 0] }
      await fake({ label: 'work', ...more }).settle({ detail: `exit code: ${exitCode}`, data: { exitCode } })
    }
    const { page } = await open(url)
    for (const [typed, ids] of [
      ['bash-1', ['bash-1']],
      ['chat-1', ['bash-2', 'bash-1', 'bash-3']],
      ['“chat-1”', ['bash-2', 'bash-1']],
      ['exit code: 1', ['bash-2']],
      [' WORK  Exit 10', ['bash-3']],
    ]) {
      await page.getByRole('searchbox', { name: 'Filter' }).fill(typed)
      await textsOf(page, '.row .id').toEqual(ids)
    }
  })

  inChromium('colour codes in a label or a detail leave clean text, and markup stays text', async () => {
    const { url, jobs, fake } = await inspected()
    const markup = '<b class="made">&amp; "bold"</b>'
    const coloured = `\x1b[1;31m${markup}\x1b[0m`
    const job = fake({ label: coloured, owner: jobs.createOwner(markup) })
    job.write(coloured)
    await job.settle({ detail: coloured })
    const { page } = await open(url)
    await textsOf(page, '.owner strong, .label, .detail, #job-label, #job-detail, #output').toEqual(
      Array(6).fill(markup),
    )
    expect(await page.locator('.made').count()).toBe(0)
  })

  test('Stop while the host is paused says that the outcome is not known yet', async () => {
    const { url, child } = await inspectedProgram(`shell('echo $$; exec sleep 600'); await line()`)
    const { page } = await open(url)
    await textsOf(page, '#output').toEqual([expect.stringMatching(/^\d+\n$/)])
    const pid = Number(await page.textContent('#output'))
    child.kill('SIGSTOP')
    onTestFinished(() => void child.kill('SIGCONT'))
    await page.click('#stop')
    await textsOf(page, '#stop-report').toEqual([
      expect.stringContaining('not known yet whether bash-1 will stop'),
    ])
    child.kill('SIGCONT')
    await textsOf(page, '#job-status, #stop-report').toEqual(['killed'])
    expect(isAlive(pid)).toBe(false)
  })
})
