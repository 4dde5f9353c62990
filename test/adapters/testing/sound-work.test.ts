import { once } from 'node:events'
import { createWriteStream } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { get } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { afterAll, describe, expect, test } from 'vitest'
import { asyncJob } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { checkProducer, createFakeJob } from 'xstate-jobs/testing'
import { propertySettings } from '../../../model-tests/settings.js'
import { declaration, ofHooks, ofWork, openSite } from './catalogue/site.js'

const site = await openSite()
afterAll(() => site.close())
const check = (options) => checkProducer({ ...propertySettings(2), ...options })
const nap = ({ signal }) => sleep(10, 'awake', { signal })
let sharedInterval
afterAll(() => clearInterval(sharedInterval))

describe.concurrent('no alarm is raised by', () => {
  test.for(
    Object.entries({
      'a read that is too brief to cancel': () => readFile(site.file, 'utf8'),
      'a timer that only yields': () => sleep(0, 'done'),
      'a download into a file': async ({ signal }) => {
        const { body } = await fetch(`${site.url}/file`, { signal })
        await pipeline(body, createWriteStream(join(site.folder, 'download')), { signal })
      },
      'a fetch with AbortSignal.timeout': async ({ signal }) => {
        const either = AbortSignal.any([signal, AbortSignal.timeout(30_000)])
        return (await fetch(`${site.url}/file`, { signal: either })).text()
      },
      'the idle sockets of an HTTP agent': async ({ signal }) => {
        const ask = async () =>
          text(
            (
              await once(
                get(site.url, { signal }).on('error', () => {}),
                'response',
              )
            )[0],
          )
        return (await Promise.all([ask(), ask()])).join()
      },
      'clean-up that takes longer than the work': async ({ signal }) => {
        await stat(site.file)
        signal.throwIfAborted()
        return nap({ signal }).finally(() => sleep(25))
      },
      'a short commit that cannot be cancelled': async (context) => (await nap(context), sleep(5, 'saved')),
      'a partial result after a cancel': (context) =>
        nap(context).catch(() => ({ status: 'killed', output: 'as far as it got' })),
      'clean-up after work that the kit cannot see': ({ signal }) =>
        readFile(site.file, { encoding: 'utf8', signal }).finally(() => sleep(5)),
      'clean-up after each step': async (context) => {
        for (let step = 0; step < 2; step++) await nap(context).finally(() => sleep(3))
      },
      'a heartbeat': (context) => {
        const heartbeat = setInterval(() => {}, 2)
        return nap(context).finally(() => clearInterval(heartbeat))
      },
      'an order that is placed in full, and withdrawn after a cancel': async ({ signal }) => {
        const send = async (method, options) => (await fetch(site.url, { method, ...options })).text()
        await send('POST')
        try {
          await nap({ signal })
          return await send('GET', { signal })
        } catch (error) {
          await send('DELETE')
          throw error
        }
      },
      'a cancel that is sent to the same address as the call': ({ signal }) => {
        const call = async (options) => (await fetch(site.url, { method: 'POST', ...options })).text()
        return call({ signal }).catch((error) => call().then(() => Promise.reject(error)))
      },
      'an unreferenced interval that all jobs share': (context) => {
        sharedInterval ??= setInterval(() => {}, 1000).unref()
        return nap(context)
      },
      'a job of its own, which the registry ends': ({ jobs }) => {
        const endless = asyncJob(declaration, ({ signal }) => sleep(60_000, undefined, { signal }))
        jobs.start({ ...endless, owner: jobs.createOwner('own') })
      },
    }),
  )('%s', ([, work], { expect }) => expect(check(ofWork(work))).resolves.toHaveProperty('endings.failed', 0))
})

test.concurrent('a connection that jobs share is a leak until staysOpen exempts it', async ({ expect }) => {
  const sockets = []
  const sharing = () => {
    let socket
    return ofWork(
      (context) => (socket ?? sockets.push((socket = connect(site.port, '127.0.0.1'))), nap(context)),
    )
  }
  await expect(check(sharing())).rejects.toThrow('a socket, opened at')
  expect(sockets[0].destroyed).toBe(true)
  const staysOpen = ({ kind, place }) => kind === 'socket' && place.includes('sound-work.test.ts')
  await check({ ...sharing(), staysOpen })
  expect(sockets[1].destroyed).toBe(false)
  sockets[1].destroy()
})

describe.concurrent('a pass tells', () => {
  const whys = ({ unchecked }) => unchecked.map(({ why }) => why)
  const unseen = expect.stringMatching(/^no cancel was seen to cut the work short; also check/)

  test('of the endings, and of the cancels that took effect', async ({ expect }) => {
    const { runs, endings, cancels, unchecked } = await check({ ...ofWork(nap), expectedOutput: 'awake' })
    expect(Math.min(endings.completed, endings.killed)).toBeGreaterThan(2)
    expect([endings.completed + endings.killed, cancels.tookEffect, unchecked]).toEqual([
      runs,
      endings.killed,
      [],
    ])
  })

  test('that no cancel could take effect on work that ends at once', async ({ expect }) => {
    const coverage = await check({ ...ofWork(() => 'now'), expectedOutput: 'now' })
    expect([coverage.cancels.tookEffect, whys(coverage)]).toEqual([0, [unseen, unseen, unseen]])
  })

  test('that a cancel which is posted to a busy worker was not seen to do anything', async ({ expect }) => {
    const posting = ofHooks((settle) => {
      const worker = new Worker('', { eval: true, execArgv: [] })
      worker.on('error', () => {}).on('exit', (code) => settle(code === 0 ? 'completed' : 'failed'))
      return { cancel: () => worker.postMessage('stop') }
    })
    const coverage = await check({ ...posting, settleWithinMs: 5000 })
    expect([coverage.cancels.tookEffect, whys(coverage)[0]]).toEqual([0, unseen])
  })

  test('of a last wait that may be a commit, or may lack its signal', async ({ expect }) => {
    const coverage = await check(ofWork(async (context) => (await nap(context), sleep(5, 'saved'))))
    expect(whys(coverage)[0]).toMatch(/sat out its last wait, a timer of 5 ms.*give it the signal/)
  })

  test('of a cancel that came during set-up and was missed, but not of one that was heeded', async ({
    expect,
  }) => {
    const listeningLate = (looksFirst) =>
      ofWork(async ({ signal }) => {
        await stat(site.file)
        if (looksFirst) signal.throwIfAborted()
        const late = new AbortController()
        signal.addEventListener('abort', () => late.abort())
        return nap(late)
      })
    const [missed, heeded] = await Promise.all([check(listeningLate(false)), check(listeningLate(true))])
    expect(whys(missed)[0]).toMatch(/^after an early cancel.* a timer of 10 ms.*throwIfAborted/)
    expect(whys(heeded)).toEqual(['expectedOutput is not given'])
  })

  test('that endless work never succeeded, and that its output and input were not compared', async ({
    expect,
  }) => {
    expect(whys(await check({ create: () => createFakeJob(), settleWithinMs: 100 }))).toEqual([
      'the work outlasts settleWithinMs; also check work that ends sooner',
      'expectedOutput is not given',
      'inputText is not given',
    ])
  })

  test.for([
    ['openStore is not given', undefined],
    ['openStore must open the same store', () => openSqliteStore(join(site.folder, String(Math.random())))],
  ])('that there was no restart, as %s', async ([why, openStore], { expect }) => {
    const persistence = { ticket: { producer: 'mine' }, commit() {}, detach() {} }
    const persistent = ofHooks((settle) => (settle('completed'), { cancel() {}, persistence }))
    expect(await check({ ...persistent, openStore })).toMatchObject({
      restarts: 0,
      unchecked: expect.arrayContaining([
        { rule: 'reattach never starts the work again', why: expect.stringContaining(why) },
      ]),
    })
  })
})
