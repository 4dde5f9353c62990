// Programs as plain data, so that one can be run twice and a counterexample prints in full.
import fc from 'fast-check'

const { constantFrom: anyOf } = fc
const command = (weight, type, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }, { noNullPrototype: true }),
})
const mostly = (usual, ...rare) =>
  fc.oneof({ weight: 9, arbitrary: fc.constant(usual) }, { weight: 1, arbitrary: anyOf(...rare) })

/** Counts back from the newest job, owner, scope, registration or wait. */
const recent = anyOf(0, 0, 0, 1, 1, 2, 3, 5)
const reason = anyOf(undefined, 'reason-a', 'reason-b')
const target = {
  job: recent,
  caller: anyOf('own', 'own', 'own', 'own', 'own', 'own', 'look-alike', 'nobody', 0, 1, 2),
}
const ending = fc.oneof(
  { weight: 1, arbitrary: anyOf('reject', 'no outcome', 'live status') },
  {
    weight: 4,
    arbitrary: fc.record(
      {
        status: anyOf('completed', 'killed', 'failed'),
        detail: anyOf(undefined, 'said-x', 'said-x after reason-a'),
        output: anyOf(undefined, 'the answer'),
        data: anyOf(undefined, { exitCode: 1 }),
      },
      { noNullPrototype: true },
    ),
  },
)

/** Each `inside` lists the calls that a callback makes in its turn. */
const insideAt = (depth) =>
  depth === 0 ? fc.constant([]) : fc.array(fc.oneof(...calls(depth - 1)), { maxLength: 3 })

function jobFields(inside) {
  const sometimesInside = fc.oneof(fc.constant([]), inside)
  return {
    owner: anyOf(0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 'nobody', 'nobody', 'look-alike'),
    kind: anyOf('bash', 'subagent'),
    flaw: mostly({}, { kind: '' }, { label: '' }, { outputLimitBytes: 0 }),
    outputLimitBytes: mostly(undefined, 4096),
    timeoutMs: anyOf(undefined, undefined, 20, 70),
    stopTimeoutMs: anyOf(undefined, undefined, 10, 200),
    output: anyOf('outcome', 'log', 'readOutput'),
    persist: mostly(false, true),
    nests: anyOf(false, false, false, false, true),
    run: mostly('sound', 'throws', 'no hooks', 'no cancel', 'no done', 'async'),
    cancel: anyOf('ignores', 'ignores', 'obeys', 'throws'),
    insideRun: sometimesInside,
    insideCancel: sometimesInside,
  }
}

/** Calls that can be made from anywhere. */
function calls(depth) {
  const inside = insideAt(depth)
  const job = jobFields(inside)
  return [
    command(24, 'start', job),
    command(6, 'start', { ...job, persist: fc.constant(true) }),
    command(9, 'call', {
      ...job,
      promoteAfterMs: anyOf(5, 40),
      keeps: fc.boolean(),
      aborted: mostly(false, true),
    }),
    command(2, 'createOwnOwner', { job: recent }),
    command(16, 'end', { job: recent, ending }),
    command(9, 'write', { job: recent, text: anyOf('one\n', 'två') }),
    command(7, 'kill', { ...target, reason }),
    command(7, 'interrupt', { ...target, reason }),
    command(10, 'read', { ...target, by: anyOf('read', 'read', 'peek') }),
    command(2, 'get', target),
    command(4, 'acknowledge', target),
    command(8, 'wait', { ...target, timeoutMs: anyOf(15, 60, 60, 2 ** 32, 0), aborted: mostly(false, true) }),
    command(3, 'abort', { wait: recent }),
    command(5, 'createOwner', { id: anyOf('alice', 'bob', 'carol'), scope: recent }),
    command(3, 'disposeOwner', { owner: recent }),
    command(2, 'createScope', { scope: recent }),
    command(1, 'disposeScope', { scope: recent }),
    command(2, 'attachController', { scope: recent }),
    command(7, 'listen', {
      to: anyOf('onJobDone', 'onJobsChanged'),
      scope: recent,
      fault: mostly('none', 'throws', 'rejects'),
      inside,
    }),
    command(2, 'undo', { registration: recent }),
    command(3, 'openNotices', { owner: recent, wake: anyOf('returns', 'returns', 'throws') }),
    command(7, 'notices', {
      notices: recent,
      method: anyOf('take', 'take', 'busy', 'idle', 'personSpoke', 'close'),
    }),
    command(1, 'dispose', { really: anyOf(false, false, true) }),
  ]
}

/** What a parent machine does. From inside a callback it would wait in the machine's mailbox. */
const embedded = {
  ...jobFields(insideAt(1)),
  owner: recent,
  output: anyOf('outcome', 'log'),
  persist: anyOf(false, false, true),
}
const machineCalls = [
  command(7, 'invokeJob', embedded),
  command(3, 'invokeOwner', { id: anyOf('alice', 'dan') }),
  command(7, 'sendStart', embedded),
  command(3, 'leave', { machine: recent }),
]

/** The calls of one tick are made with no promise callback between them. Then time passes. */
const tick = fc.record(
  {
    calls: fc.array(fc.oneof(...calls(2), ...machineCalls), { minLength: 1, maxLength: 3 }),
    ms: fc.oneof({ weight: 4, arbitrary: fc.constant(0) }, { weight: 1, arbitrary: anyOf(5, 15, 50, 200) }),
  },
  { noNullPrototype: true },
)

const restart = anyOf({ restart: 'shutdown' }, { restart: 'crash' })

export const programs = fc.record(
  {
    limits: fc.record(
      {
        maxConcurrentJobsPerOwner: anyOf(1, 2, 4),
        maxFinishedJobsPerOwner: anyOf(0, 1, 2, 3, 1000),
        stopTimeoutMs: fc.constant(50),
      },
      { noNullPrototype: true },
    ),
    hasStore: fc.boolean(),
    ticks: fc.array(fc.oneof({ weight: 12, arbitrary: tick }, { weight: 1, arbitrary: restart }), {
      maxLength: 30,
      size: 'max',
    }),
  },
  { noNullPrototype: true },
)
