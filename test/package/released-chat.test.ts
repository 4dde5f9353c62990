import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { transform } from 'esbuild'
import { expect, test } from 'vitest'
import { bash, serveModel } from '../adapters/hosts/agent/model.js'
import { awaitFile, root, runHost, scratchDirectory } from '../support/processes.js'

test('a job that ends still wakes the chat example of the release', async () => {
  const home = scratchDirectory()
  const job = bash(awaitFile('go'), { run_in_background: true, workdir: home })
  const { baseURL, requests } = await serveModel([job, 'Started.', 'It has ended.'])
  const source = readFileSync(join(root, 'test/package/released/examples/chat.ts'), 'utf8')
  const { code } = await transform(source, { loader: 'ts' })
  const env = { HOME: home, OPENAI_BASE_URL: baseURL, OPENAI_MODEL: 'scripted' }
  const { child, printed, ended } = runHost(code, { env })

  child.stdin.write('Start it\n')
  await printed('[y/N]')
  child.stdin.write('y\n')
  await printed('Started.')
  writeFileSync(join(home, 'go'), '')
  await printed('It has ended.')
  expect(requests[2].last).toMatch(/background job bash-1 .* finished/)
  child.stdin.end()
  expect(await ended).toMatchObject({ exitCode: 0 })
})
