import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createOutputLog } from 'xstate-jobs'
import { createJobTools } from 'xstate-jobs/tools'
import { handJob, setUp } from '../test/support/core.js'
import { propertySettings, propertyTimeoutMs } from './settings.js'

const textOf = (...units: string[]) =>
  fc
    .array(fc.tuple(fc.constantFrom(...units), fc.oneof(fc.nat(4), fc.nat(900))), { maxLength: 12 })
    .map((runs) => runs.map(([unit, count]) => unit.repeat(count)).join(''))

const printable = ['a', 'é', '漢', '😀', '`', '\n', 'a line\n']
const hostile = textOf(...printable, '\ud83d', '\r', '\x1b[31m')

const cases = (caps) =>
  fc.record({
    cap: caps,
    label: hostile.map((text) => `x${text}`),
    detail: hostile,
    output: textOf(...printable),
    status: fc.constantFrom('completed', 'killed', 'failed'),
    streams: fc.boolean(),
  })

async function finished({ cap, label, detail, output, status, streams }) {
  const { jobs, owner } = setUp()
  const { tools, notices } = createJobTools({ jobs, owner, outputLimitBytes: cap })
  const log = streams ? createOutputLog() : undefined
  log?.write(output)
  const { job, settle } = handJob({ owner, label, outputLimitBytes: cap, hooks: { log } })
  const job_id = jobs.start(job)
  await settle({ status, detail, ...(!streams && { output }) })
  return { tools, notices, job_id }
}

test(
  'every answer and notice fits its cap, is well-formed, and keeps the status',
  { timeout: propertyTimeoutMs },
  async () => {
    const caps = fc.oneof(...[40, 400, 16_000].map((max) => fc.integer({ min: 1, max })))
    const property = fc.asyncProperty(cases(caps), async (given) => {
      const { tools, notices, job_id } = await finished(given)
      const reads = [
        {},
        {},
        { tail: 3 },
        { offset: 5 },
        { filter: '.' },
        { filter: 'a', tail: 2 },
        { timeout_ms: 1e9 },
      ]
      const answers = [
        notices.take(),
        await tools.job_list.execute({}),
        await tools.job_kill.execute({ job_id }),
      ]
      for (const pattern of [undefined, '.', 'never']) {
        answers.push(await tools.job_wait.execute({ job_ids: [job_id], pattern, timeout_ms: 1e9 }))
      }
      for (const input of reads) answers.push(await tools.job_output.execute({ job_id, ...input }))

      const least = `${job_id} ${given.status}`
      for (const { text } of answers) {
        expect(Buffer.byteLength(text)).toBeLessThanOrEqual(Math.max(given.cap, least.length))
        expect(text.isWellFormed()).toBe(true)
        expect(text).toContain(given.status)
        if (given.cap < 30) expect(text).toContain(job_id)
      }
    })
    await fc.assert(property, propertySettings(80))
  },
)

test('following the hints reaches all of the output', { timeout: propertyTimeoutMs }, async () => {
  const caps = fc.oneof(...[400, 16_000].map((max) => fc.integer({ min: 140, max })))
  const property = fc.asyncProperty(cases(caps), async (given) => {
    const { tools, job_id } = await finished(given)
    const hintIn = (text) => /^\(more: .*offset (\d+)\)$/m.exec(text)?.[1]
    const first = await tools.job_output.execute({ job_id })
    let offset = hintIn(first.text)
    const before = Buffer.from(given.output).subarray(0, Number(offset ?? Infinity))
    // A cut inside a character leaves that character to the next page.
    let all = new TextDecoder().decode(before, { stream: true })
    expect(first.text.startsWith(all)).toBe(true)
    while (offset !== undefined) {
      const { text, output } = await tools.job_output.execute({ job_id, offset })
      expect(text.startsWith(output)).toBe(true)
      expect(Number(hintIn(text) ?? Infinity)).toBeGreaterThan(Number(offset))
      all += output
      offset = hintIn(text)
    }
    expect(all).toBe(given.output)
  })
  await fc.assert(property, propertySettings(100))
})
