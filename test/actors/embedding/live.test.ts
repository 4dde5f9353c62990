import { describe, expect, test } from 'vitest'
import { createActor, createMachine } from 'xstate'
import { asyncJob, createJobRegistry, fromJob, fromOwner } from 'xstate-jobs'
import { createFakeJob, createVirtualClock } from 'xstate-jobs/testing'
import { flush, setUp } from '../../support/core.js'
import { eventually } from '../../support/processes.js'
import { refusal } from '../registry/support.js'
import { invoking, persist, run } from './support.js'

const embeddings = {
  fromJob(fake, clock) {
    const ref = run(
      fromJob(() => fake),
      { clock },
    )
    return { ref, shown: () => ref.getSnapshot().context }
  },
  fromOwner(fake, clock) {
    const ref = run(fromOwner(setUp({ clock }).jobs))
    ref.send({ type: 'job.start', job: fake, tag: 'mine' })
    return { ref, shown: () => ref.getSnapshot().context.live[0] }
  },
}

describe.each(Object.entries(embeddings))('the snapshot of %s', (_, embed) => {
  test('has the latest output, bounded and throttled, and persists none of it', async () => {
    const [fake, clock] = [createFakeJob(), createVirtualClock()]
    const { ref, shown } = embed(fake, clock)
    let changes = 0
    ref.subscribe(() => changes++)
    for (let line = 1; line <= 200; line++) {
      fake.write(`\x1b[32mline ${line}\x1b[0m\n`)
      await flush()
    }
    expect([changes, shown().tail]).toEqual([1, 'line 1\n'])
    await clock.advance(100)
    expect([changes, shown().tail.split('\n').at(0), shown().tail.endsWith('line 200\n')]).toEqual([
      2,
      'line 151',
      true,
    ])
    fake.write('x'.repeat(100_000))
    await clock.advance(100)
    expect(shown().tail).toMatch(/^x{4000,4096}$/)
    expect(JSON.stringify(persist(ref))).not.toContain('xxx')
    ref.stop()
    await flush()
    expect(clock.pendingTimers).toBe(0)
  })

  test('follows the job, which takes input and a kill', () => {
    const fake = createFakeJob({ ignoresCancel: true })
    const { ref, shown } = embed(fake, createVirtualClock())
    expect(shown().job.status).toBe('running')
    ref.send({ type: 'job.input', text: 'y\n', close: true, tag: 'mine' })
    ref.send({ type: 'job.kill', reason: 'enough', tag: 'mine' })
    expect([shown().job.status, fake.inputs, fake.cancels]).toEqual([
      'stopping',
      [{ text: 'y\n', close: true }],
      ['enough'],
    ])
  })
})

test('after job.kill, onError has the output so far, and the snapshot has the ending', async () => {
  const fake = createFakeJob()
  const { heard, child } = invoking(fromJob(() => fake))
  const ref = child()
  fake.write('so far')
  ref.send({ type: 'job.kill' })
  await flush()
  expect(heard).toMatchObject([{ error: { output: 'so far', snapshot: { status: 'killed' } } }])
  expect(ref.getSnapshot().context).toMatchObject({ tail: 'so far', job: { status: 'killed' } })
})

test('input that the job cannot take is refused to the parent, and the job goes on', () => {
  const { heard, child } = invoking(
    fromJob(() => ({ ...createFakeJob(), run: () => ({ ...createFakeJob().run(), input: undefined }) })),
  )
  child().send({ type: 'job.input', text: 'y' })
  expect(heard).toMatchObject([{ type: 'job.refused', error: refusal('input-refused') }])
  expect(child().getSnapshot().context.job.status).toBe('running')
})

test('a tag stands for all the live jobs that have it, and an id for one', async () => {
  const { heard, child } = invoking(fromOwner(setUp().jobs))
  const fakes = ['web', 'web', 'db'].map((tag) => {
    const job = createFakeJob()
    child().send({ type: 'job.start', job, tag })
    return job
  })
  child().send({ type: 'job.input', id: 'bash-2', tag: 'web', text: 'only you' })
  child().send({ type: 'job.kill', tag: 'web' })
  await flush()
  child().send({ type: 'job.kill', tag: 'web' })
  child().send({ type: 'job.kill' })
  expect(fakes.map(({ inputs, cancels }) => [inputs.length, cancels.length])).toEqual([
    [0, 1],
    [1, 1],
    [0, 0],
  ])
  expect(heard.slice(-2)).toMatchObject([
    { error: refusal('unknown-job', '"web"'), tag: 'web' },
    { error: refusal('invalid-argument') },
  ])
})

describe('watch', () => {
  const watching = (watch, options?, fake = createFakeJob()) => {
    const world = invoking(
      fromJob(() => fake, { watch }),
      options,
    )
    const told = () => world.heard.map(({ type, name, line }) => (name ? `${name}: ${line}` : type))
    return { ...world, fake, told }
  }
  const done = 'xstate.done.actor.job'

  test('gives each matching line once and in order, however it was cut up, before onDone', async () => {
    const { fake, heard, told } = watching({ error: /error/i, ready: 'port \\d+' })
    for (const chunk of [
      'noise\n\x1b[1mon po',
      'rt 30',
      '00\x1b[0m\r\nERROR on port 1\n',
      'error\nerror\nlast error',
    ]) {
      fake.write(chunk)
      await flush()
    }
    await fake.settle()
    await eventually(told).toContain(done)
    expect(heard[0]).toEqual({ type: 'job.matched', from: 'job', name: 'ready', line: 'on port 3000' })
    expect(told().slice(1)).toEqual([
      'error: ERROR on port 1',
      'ready: ERROR on port 1',
      'error: error',
      'error: error',
      'error: last error',
      done,
    ])
  })

  test('matches a prompt that stays unfinished, and not again when it ends', async () => {
    const clock = createVirtualClock()
    const { fake, told } = watching({ asks: 'name\\?' }, { clock })
    fake.write('name?\nyour name? ')
    await eventually(told).toEqual(['asks: name?'])
    await clock.advance(500)
    fake.write('Ada\n')
    await fake.settle()
    await eventually(told).toEqual(['asks: name?', 'asks: your name? ', done])
    expect(clock.pendingTimers).toBe(0)
  })

  test('loses no line of a flood that ends at once, and tells of a very long one once', async () => {
    const { fake, told } = watching({ hit: 'hit' })
    const lines = Array.from({ length: 30_000 }, (_, index) =>
      index % 10 ? 'some other line' : `hit ${index}`,
    )
    fake.write(`${lines.join('\n')}\n${'.'.repeat(65_535)}hit${'.'.repeat(200_000)}hit\n`)
    await fake.settle()
    await eventually(told).toContain(done)
    expect(told().slice(0, -2)).toEqual(
      lines.filter((line) => line.startsWith('hit')).map((line) => `hit: ${line}`),
    )
    expect(told().at(-2)).toMatch(/^hit: \.+hit\.+$/)
  })

  test('reads a result that was not streamed', async () => {
    const { fake, told } = watching({ ok: 'ok' }, {}, createFakeJob({ streams: false }))
    await fake.settle({ output: 'ok' })
    await eventually(told).toEqual(['ok: ok', done])
  })

  test('falls silent when the parent leaves at the first match', async () => {
    const fake = createFakeJob()
    let matches = 0
    const invoke = { src: fromJob(() => fake, { watch: { ready: 'ready' } }) }
    const states = {
      starting: { invoke, on: { 'job.matched': 'left' } },
      left: { on: { '*': { actions: () => matches++ } } },
    }
    const parent = run(createMachine({ initial: 'starting', states }))
    fake.write('ready\nready\n')
    await eventually(() => parent.getSnapshot().value).toBe('left')
    await flush()
    expect([matches, fake.cancels]).toEqual([0, ['state left']])
  })

  test('refuses what is no pattern, and a pattern that does not compile stops the job', async () => {
    for (const watch of ['ready', /ready/, ['ready'], { ready: 1 }]) {
      expect(() => fromJob(createFakeJob, { watch })).toThrow(refusal('invalid-argument', 'invalid watch'))
    }
    const { fake, heard } = watching({ ready: '(' })
    await eventually(() => heard).toMatchObject([{ error: refusal('invalid-argument', 'invalid pattern') }])
    expect(fake.cancels).toHaveLength(1)
  })
})

test('a follower of a job that has no declared owner gets the end', async () => {
  const [{ jobs }, fake] = [setUp(), createFakeJob()]
  const { id } = run(fromJob(() => fake, { registry: jobs })).getSnapshot().context.job
  const pages = jobs.follow(id, jobs.owners().at(-1))
  fake.write('first ')
  let seen = (await pages.next()).value.text
  fake.write('last')
  await fake.settle()
  expect(jobs.owners()).toHaveLength(1)
  for await (const { text } of pages) seen += text
  expect(seen).toBe('first last')
})

test("an asyncJob's error reaches the machine whole, and no inspector of the registry", async () => {
  const error = new TypeError('no deploy', { cause: { token: 'secret' } })
  const seen = []
  const jobs = createJobRegistry({ inspect: ({ event, snapshot }) => seen.push(event, snapshot?.context) })
  const job = asyncJob({ kind: 'bash', label: 'deploy' }, () => Promise.reject(error))
  const { heard } = invoking(fromJob(() => job, { registry: jobs }))
  await flush()
  expect(heard[0].error.cause).toBe(error)
  expect(heard[0].error.snapshot).toMatchObject({ status: 'failed', detail: 'no deploy' })
  expect(JSON.stringify(seen)).not.toContain('secret')
})

describe('an inspector', () => {
  const inspected = (options) => {
    const actors = []
    const src = fromJob(() => createFakeJob({ label: 'npm test' }), options)
    const states = { one: { invoke: { src } }, other: { invoke: { id: 'lint', src } } }
    const inspect = ({ type, actorRef }) => type === '@xstate.actor' && actors.push(actorRef)
    const parent = createActor(createMachine({ id: 'ci', type: 'parallel', states }), { inspect }).start()
    const jobs = actors.filter(({ logic }) => logic.id === 'job')
    const tree = jobs.map((job) => [job._parent.id, job.id, job.getSnapshot().context.startedBy])
    parent.stop()
    return tree
  }

  test('tells the jobs of private registries apart, and sees who started each', () => {
    expect(inspected({})).toEqual([
      ['owner: ci.one', 'bash-1', 'ci.one'],
      ['owner: ci.other: lint', 'bash-2', 'ci.other: lint'],
    ])
  })

  test('sees labels if the host opts in', () => {
    expect(inspected({ inspectLabels: true }).map(([, id]) => id)).toEqual([
      'bash-1: npm test',
      'bash-2: npm test',
    ])
  })
})
