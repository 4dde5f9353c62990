import { afterAll, test, vi } from 'vitest'
import { checkProducer } from 'xstate-jobs/testing'
import { propertySettings, propertyTimeoutMs } from '../../../model-tests/settings.js'
import { cancels } from './catalogue/cancels.js'
import { errors } from './catalogue/errors.js'
import { faults } from './catalogue/faults.js'
import { leaks } from './catalogue/leaks.js'
import { restarts } from './catalogue/restarts.js'
import { openSite } from './catalogue/site.js'

const site = await openSite()
afterAll(() => site.close())

const catalogue = Object.entries({ ...errors, ...faults, ...restarts, ...cancels, ...leaks })

// Side by side, so that each check also has the leaks and errors of others around it.
vi.setConfig({ maxConcurrency: 10, testTimeout: propertyTimeoutMs })

test.concurrent.for(catalogue)(
  'it rejects %s, and passes its sound twin',
  async ([, [report, make]], { expect }) => {
    const check = (faulty) => checkProducer({ ...propertySettings(2), ...make(faulty, site) })
    const [faulty, sound] = await Promise.allSettled([check(true), check(false)])
    expect(sound.reason).toBeUndefined()
    expect(faulty.reason?.message ?? 'it passed').toMatch(report)
    expect(faulty.reason.message).toMatch(/\nSchedule:\n {2}1\. start the job[^]*\nReplay it with seed: \d+$/)
  },
)
