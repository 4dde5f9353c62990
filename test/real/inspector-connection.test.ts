import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { printed } from '../adapters/hosts/cli/cli.js'
import { background, person } from '../adapters/hosts/cli/person.js'
import { address } from '../adapters/hosts/inspector/viewer.js'
import { eventually } from '../support/processes.js'
import { browsers, useBrowser } from './support/browser.js'
import { attributesOf, inspected, inspectedProgram, rowOf, textsOf } from './support/inspected.js'

function freeze(child) {
  child.kill('SIGSTOP')
  onTestFinished(() => void child.kill('SIGCONT'))
}

const saying = (words) => [expect.stringContaining(words)]
const screenOf = (page) => eventually(() => page.textContent('.xterm-rows'))

describe.each(browsers)('%s', (browser) => {
  const open = useBrowser(browser)
  const inChromium = test.runIf(browser === 'chromium')

  test('with four tabs open and the host stalled, every key arrives once and in order', async () => {
    const me = person()
    const agent = await me.agent()
    const file = join(me.home, 'typed')
    await background(agent, `: >${file}; echo ready; cat >${file}`, { tty: true })
    const [url] = await printed(me.run('ui'), address)
    const { page } = await open(url)
    for (let tab = 1; tab < 4; tab++) await screenOf((await open(url)).page).toContain('ready')
    await screenOf(page).toContain('ready')
    await page.click('.xterm-screen')
    await page.keyboard.type('rm -r ')
    freeze(agent.child)
    await page.keyboard.type('build/')
    await textsOf(page, '#input-report span').toEqual(saying('not answering'))
    await page.keyboard.type('cache')
    agent.child.kill('SIGCONT')
    await page.keyboard.type('/old\n')
    await eventually(() => readFileSync(file, 'utf8')).toBe('rm -r build/cache/old\n')
    await textsOf(page, '#input-report').toEqual([])
  })

  inChromium('after a key that is lost, nothing is sent until the person resumes', async () => {
    const { url, shell } = await inspected()
    shell('echo ready; read -r line; echo "got $line."; sleep 600', { tty: true })
    const { page } = await open(url)
    await page.routeWebSocket(/./, (socket) => {
      const server = socket.connectToServer()
      socket.onMessage((message) =>
        JSON.parse(message).body === 'X' ? socket.close() : server.send(message),
      )
    })
    await page.reload()
    await screenOf(page).toContain('ready')
    await page.click('.xterm-screen')
    await page.keyboard.type('abXcd\n')
    await textsOf(page, '#input-report span').toEqual(saying('Typing has stopped'))
    await textsOf(page, '#connection').toEqual(['Live'])
    await page.keyboard.type('ef\n')
    await page.getByRole('button', { name: 'Resume typing' }).click()
    await page.keyboard.type('gh\n')
    await screenOf(page).toMatch(/got\sabgh\./)
  })

  inChromium('six Stops on a frozen host hold up no other, and are carried out when it goes on', async () => {
    const me = person()
    const [frozen, healthy] = [await me.agent(), await me.agent()]
    for (let n = 1; n <= 6; n++) await background(frozen, `sleep 60${n}`)
    await background(healthy, 'sleep 700')
    const [url] = await printed(me.run('ui'), address)
    const { page } = await open(url)
    await textsOf(page, '#counts button').toEqual(['7 running'])
    freeze(frozen.child)
    for (const seconds of [601, 602, 603, 604, 605, 606, 700]) {
      await page.getByRole('treeitem', { name: `sleep ${seconds}` }).click()
      await page.click('#stop')
    }
    await textsOf(page, '#counts button, #connection').toEqual(['6 last seen running', '1 killed', 'Live'])
    frozen.child.kill('SIGCONT')
    await textsOf(page, '#counts button').toEqual(['7 killed'])
  })

  inChromium('a Stop that was pending on a host that is killed says that the host was lost', async () => {
    const { url, child } = await inspectedProgram(`shell('sleep 600')`)
    const { page } = await open(url)
    await rowOf(page, 'bash-1').click()
    freeze(child)
    await page.click('#stop')
    await textsOf(page, '#stop-report').toEqual(saying('not known yet'))
    await textsOf(page, '#connection').toEqual(['Not answering'])
    child.kill('SIGKILL')
    await textsOf(page, '#stop-report').toEqual(saying('lost before it answered'))
  })

  inChromium('the form goes once the input is closed, although the job runs on', async () => {
    const { url, shell } = await inspected()
    shell('cat; echo closed; sleep 600', { stdin: true })
    const { page } = await open(url)
    await page.getByRole('button', { name: 'Close input' }).click()
    await textsOf(page, '#job-status, #output, #input').toEqual(['running', 'closed\n'])
  })

  inChromium('the charts can be downloaded once the host has gone', async () => {
    const { url, inspector } = await inspected()
    const { page } = await open(url)
    await attributesOf(page, 'footer a', 'href').toEqual(Array(5).fill(expect.stringMatching(/^blob:/)))
    await inspector.close()
    const [download] = await Promise.all([page.waitForEvent('download'), page.click('footer a')])
    expect(download.suggestedFilename()).toBe('job.json')
    expect(JSON.parse(readFileSync(await download.path(), 'utf8')).id).toBe('job')
  })
})
