import { runInNewContext } from 'node:vm'
import { buildSync } from 'esbuild'
import { expect, test } from 'vitest'
import { root } from './entries.js'

const contents = `
  import { createActor, toPromise } from 'xstate'
  import { fromJob } from 'xstate-jobs'
  import { exitCodeOf } from 'xstate-jobs/shell'
  import { createFakeJob, createJobResult, createVirtualClock } from 'xstate-jobs/testing'

  const [fake, clock] = [createFakeJob(), createVirtualClock()]
  const result = toPromise(createActor(fromJob(() => fake, { watch: { any: '.' }, reject: false }), { clock }).start())
  fake.write('built')
  fake.exit(3)
  report(result.then(({ snapshot, output }) => [output, exitCodeOf(snapshot), exitCodeOf(createJobResult({ exitCode: 4 }).snapshot)]))`

test('the root entry, exitCodeOf and the fakes bundle for a browser, and run without Node', async () => {
  const { outputFiles } = buildSync({
    stdin: { contents, resolveDir: root },
    bundle: true,
    platform: 'browser',
    write: false,
  })
  const web = { setTimeout, clearTimeout, TextEncoder, TextDecoder, AbortController, AbortSignal, console }
  const result = await new Promise((report) => runInNewContext(outputFiles[0].text, { ...web, report }))
  expect([...result]).toEqual(['built', 3, 4])
})
