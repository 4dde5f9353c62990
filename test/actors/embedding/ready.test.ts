import { once } from 'node:events'
import { createServer } from 'node:http'
import { expect, onTestFinished, test } from 'vitest'
import { createMachine } from 'xstate'
import { fromJob } from 'xstate-jobs'
import { createFakeJob } from 'xstate-jobs/testing'
import { flush, handJob } from '../../support/core.js'
import { eventually } from '../../support/processes.js'
import { refusal } from '../registry/support.js'
import { durable, registry } from './durable.js'
import { invoking, run } from './support.js'

const ready = { type: 'job.ready', from: 'job' }

/** A server that answers with each status in turn, and then never. */
async function answering(...statuses) {
  const server = createServer((_, response) => {
    if (statuses.length > 0) response.writeHead(statuses.shift(), { location: '/elsewhere' }).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return { server, statuses, url: `http://127.0.0.1:${server.address().port}/` }
}

test('a pattern sends job.ready once, and before onDone', async () => {
  const job = createFakeJob({ ending: { output: 'up\nup\n' } })
  const { heard } = invoking(fromJob(() => job, { ready: { pattern: /up/ } }))
  await eventually(() => heard).toMatchObject([ready, { type: 'xstate.done.actor.job' }])
})

test.each([200, 302])('a URL is ready when it answers %d, and not on an error', async (status) => {
  const { url, statuses } = await answering(503, 404, status)
  const { heard } = invoking(fromJob(() => createFakeJob(), { ready: { url } }))
  await eventually(() => heard).toEqual([ready])
  expect(statuses).toEqual([])
})

test('a job that ends while its URL is silent is never ready, and the request is given up', async () => {
  const [{ server, url }, job] = [await answering(), createFakeJob()]
  const { heard } = invoking(fromJob(() => job, { ready: { url } }))
  const [{ socket }] = await once(server, 'request')
  await job.exit(1)
  await eventually(() => [heard, socket.closed]).toMatchObject([[{ type: 'xstate.error.actor.job' }], true])
})

test('a port is ready when the job says that it has it', async () => {
  const asked = []
  const { job, settle } = handJob({ hooks: { hasPort: async (port) => asked.push(port) > 2 } })
  const { heard } = invoking(fromJob(() => job, { ready: { port: 3000 } }))
  await eventually(() => heard).toEqual([ready])
  expect(asked).toEqual([3000, 3000, 3000])
  await settle()
})

test('a job that cannot tell its ports is stopped, with an error that says what to use', async () => {
  const job = createFakeJob()
  const { heard } = invoking(fromJob(() => job, { ready: { port: 3000 } }))
  await eventually(() => heard).toMatchObject([{ error: refusal('unsupported', 'a url or a pattern') }])
  expect(job.cancels).toHaveLength(1)
})

test.each([{}, { port: 0 }, { url: 'localhost:3000' }, { port: 80, pattern: 'up' }, 3000])(
  '%j is refused before the job starts',
  (bad) => {
    const job = createFakeJob()
    expect(() => fromJob(() => job, { ready: bad })).toThrow('invalid ready')
    const { heard } = invoking(fromJob(() => job, { ready: () => bad }))
    expect([heard, job.started]).toMatchObject([[{ error: refusal('invalid-argument', 'ready') }], false])
  },
)

test('ready and watch may depend on the input, and each event says which actor sent it', async () => {
  const [jobs, heard] = [{ web: createFakeJob(), api: createFakeJob() }, []]
  const src = fromJob<string>(({ input }) => jobs[input], {
    ready: ({ input }) => ({ pattern: `${input} up` }),
    watch: ({ input }) => ({ down: `${input} down` }),
  })
  const invoke = ['web', 'api'].map((id) => ({ id, src, input: id }))
  run(
    createMachine({
      invoke,
      on: { 'job.*': { actions: ({ event }) => heard.push([event.type, event.from]) } },
    }),
  )
  jobs.api.write('web up\napi up\n')
  await eventually(() => heard).toEqual([['job.ready', 'api']])
  jobs.web.write('api down\nweb down\n')
  await eventually(() => heard.slice(1)).toEqual([['job.matched', 'web']])
})

test('a machine that has heard job.ready does not hear it again after a restore', async () => {
  const heard = []
  const machine = () =>
    createMachine({
      invoke: [{ src: 'jobs', systemId: 'jobs' }, { src: 'server' }],
      on: { 'job.ready': { actions: ({ event }) => heard.push(event) } },
    })
  const actors = ({ job }) => ({
    server: fromJob(() => job('server'), { registry, ready: { pattern: 'up' } }),
  })
  const { held, crash } = durable(machine, { actors })
  held.server.write('up\n')
  await eventually(() => heard).toHaveLength(1)
  crash()
  await flush()
  expect(heard).toHaveLength(1)
})
