import fc from 'fast-check'

const call = (type, fields = {}) =>
  fc.record({ type: fc.constant(type), ...fields }, { noNullPrototype: true })
const rarely = (odd, usual) => fc.oneof({ arbitrary: odd, weight: 1 }, { arbitrary: usual, weight: 14 })
/** Picks from whatever exists when the call is played. */
const pick = fc.nat(11)
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 4 })
const text = fc.constantFrom('', 'one', 'two\n', 'é😀\n\n', '  ')
const target = { job: pick, caller: fc.oneof(fc.constant('owner'), maybe(pick)) }

const weighted = [
  [
    8,
    call('start', {
      agent: maybe(pick),
      kind: rarely(fc.constant(''), fc.constantFrom('bash', 'subagent')),
      label: rarely(fc.constant(''), fc.constant('work')),
      outputLimitBytes: rarely(fc.constantFrom(0, 1.5), maybe(fc.constant(64))),
      throws: rarely(fc.constant(true), fc.constant(false)),
      streams: fc.boolean(),
      stopsAtOnce: fc.boolean(),
    }),
  ],
  [3, call('write', { job: pick, text })],
  [2, call('breakReading', { job: pick, times: fc.integer({ min: 1, max: 3 }) })],
  [
    4,
    call('finish', {
      job: pick,
      status: fc.constantFrom('completed', 'failed', 'killed'),
      detail: maybe(text),
      output: maybe(text),
    }),
  ],
  [1, call('get', target)],
  [3, call('read', target)],
  [2, call('kill', { ...target, reason: maybe(text) })],
  [
    3,
    call('wait', {
      ...target,
      timeoutMs: rarely(fc.constantFrom(0, NaN), fc.constantFrom(10, 25)),
      aborted: rarely(fc.constant(true), fc.constant(false)),
    }),
  ],
  [1, call('abort', { wait: pick })],
  [1, call('tick')],
  [
    4,
    call('register', {
      method: fc.constantFrom('attachController', 'onJobDone', 'onJobsChanged'),
      place: maybe(pick),
      reads: fc.boolean(),
    }),
  ],
  [1, call('undo', { registration: pick })],
  [2, call('addAgent', { id: fc.constantFrom('ann', 'bob', 'cy'), scope: maybe(pick) })],
  [2, call('move', { place: pick, scope: pick })],
  [1, call('unregister', { agent: pick })],
  [2, call('dispose', { place: pick })],
]

export const sequences = fc.record({
  limit: fc.integer({ min: 1, max: 4 }),
  controller: maybe(fc.constantFrom('everywhere', 'everywhere', 'in a scope')),
  calls: fc.array(fc.oneof(...weighted.map(([weight, arbitrary]) => ({ weight, arbitrary }))), {
    maxLength: 60,
    size: 'max',
  }),
})
