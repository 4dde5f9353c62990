// The example of the guide "An agent in a web app", in a browser.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { get } from 'node:http'
import { join } from 'node:path'
import { execa } from 'execa'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { bash, chunk, serveModel } from '../adapters/hosts/agent/model.js'
import { eventually, root, scratchDirectory } from '../support/processes.js'
import { useBrowser } from './support/browser.js'

const open = useBrowser()

beforeAll(async () => {
  await execa('tsc', ['--project', 'docs/examples/web-app'], { cwd: root, preferLocal: true })
}, 120_000)

async function startApp(script) {
  const { baseURL, requests } = await serveModel(script)
  const cwd = scratchDirectory()
  const env = { PATH: process.env.PATH, HOME: cwd, OPENAI_BASE_URL: baseURL, OPENAI_MODEL: 'scripted' }
  const program = join(root, 'docs/examples/dist/web-app/server.js')
  const server = spawn(process.execPath, [program, 'alice', 'bob'], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const exited = once(server, 'exit')
  onTestFinished(async () => {
    server.kill()
    await exited
  })
  let printed = ''
  server.stdout.on('data', (text) => (printed += text))
  await eventually(() => printed).toMatch(/bob: .*\n/)
  const [alice, bob] = printed.match(/http:\S+/g)
  return { alice, bob, requests, touch: (name) => writeFileSync(join(cwd, name), '') }
}

const until = (file) => `until [ -e ${file} ]; do sleep 0.05; done`
const press = (page, name) => page.getByRole('button', { name }).click()
const shown = (page) => page.locator('article').allInnerTexts()
const jobsOn = (page) => page.getByLabel('Jobs').textContent()

async function say(page, text) {
  await page.getByLabel('Message').fill(text)
  await press(page, 'Send')
}

test('a user approves, watches, is woken and reloads in two tabs, and another user sees none of it', async () => {
  const { alice, bob, touch, requests } = await startApp([
    bash(`echo step-$((1 + 1)); ${until('built')}`),
    bash(`echo step-$((1 + 2)); ${until('deployed')}`, { run_in_background: true }),
    'It is <b>deploying</b>.',
    'The deploy is done.',
    'Hello, Bob.',
  ])
  const [{ page }, { page: tab }, { page: other }] = [await open(alice), await open(alice), await open(bob)]

  await say(page, 'Ship it.')
  await page.getByRole('button', { name: 'Approve' }).waitFor()
  await page.reload()
  await press(page, 'Approve')
  await eventually(() => jobsOn(page)).toContain('step-2')
  await page.reload()
  await eventually(() => jobsOn(page)).toContain('step-2')
  touch('built')

  await eventually(() => shown(tab).then(String)).toMatch(/deployed[^]*Approve/)
  await press(tab, 'Approve')
  await page.getByText('It is <b>deploying</b>.').waitFor()
  await eventually(() => jobsOn(page)).toContain('step-3')
  expect([await shown(other), await jobsOn(other)]).toEqual([[], ''])
  touch('deployed')

  await page.getByText('The deploy is done.').waitFor()
  await eventually(() => jobsOn(page)).toBe('')
  expect(await page.locator('h3').allInnerTexts()).toEqual(['You', 'Agent', 'Agent, woken by a job'])
  const streamed = await shown(page)
  await page.reload()
  for (const each of [page, tab]) await eventually(() => shown(each)).toEqual(streamed)

  await say(other, 'Hello.')
  await eventually(() => shown(other)).toEqual(['You\n\nHello.', 'Agent\n\nHello, Bob.'])
  expect(requests.at(-1).messages).toEqual([{ role: 'user', content: 'Hello.' }])
})

test('a retry takes back its text, and a denial and a stop are shown', async () => {
  let broken
  const { alice } = await startApp([
    { raw: (response) => (broken = response).write(chunk({ content: 'A false start' })) },
    bash('true'),
    { raw: (response) => response.write(chunk({ content: 'Then I will' })) },
  ])
  const { page } = await open(alice)
  await say(page, 'Go.')
  await page.getByText('A false start').waitFor()
  broken.end()
  await press(page, 'Deny')
  await page.getByText('Then I will').waitFor()
  await press(page, 'Stop')
  await eventually(() => shown(page).then(String)).toMatch(
    /You denied this call\.\s+Then I will\s+.*cancelled/,
  )
  expect(String(await shown(page))).not.toContain('A false start')
})

test('the server refuses another origin, another host name, an unknown user and a malformed body', async () => {
  const { alice, requests } = await startApp([])
  const message = JSON.stringify({ messages: [{ role: 'user', parts: [{ type: 'text', text: 'Hi.' }] }] })
  const post = async (url, body, headers = {}) => (await fetch(url, { method: 'POST', body, headers })).status

  expect(await post(`${alice}chat`, message, { origin: 'http://127.0.0.1:1' })).toBe(403)
  const [renamed] = await once(get(alice, { headers: { host: 'elsewhere.test' } }), 'response')
  expect(renamed.resume().statusCode).toBe(403)
  expect(await post(new URL('/alice/chat', alice), message)).toBe(404)
  expect([await post(`${alice}chat`, '{'), await post(`${alice}chat`, '{}')]).toEqual([400, 400])
  expect(requests).toEqual([])
})
