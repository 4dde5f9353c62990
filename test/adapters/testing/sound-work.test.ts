import { once } from 'node:events'
import { createWriteStream } from 'node:fs'
import { readFile, stat } from 'node:fs/promises'
import { get } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { afterAll, describe, test } from 'vitest'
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
      'a partial result after a cancel': (context) => nap(context).catch(() => 'as far as it got'),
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
    expect([coverage.cancels.tookEffect, whys(coverage)]).toEqual([0, ['the work ends at once']])
  })

  test('that endless work never succeeded, and that its output and input were not compared', async ({
    expect,
  }) => {
    expect(whys(await check({ create: () => createFakeJob(), settleWithinMs: 100 }))).toEqual([
      'the work outlasts settleWithinMs',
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
