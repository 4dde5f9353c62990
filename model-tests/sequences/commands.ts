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

/** Calls that can be made from anywhere. Each `inside` lists the calls that a callback makes in its turn. */
function calls(depth) {
  const inside = depth === 0 ? fc.constant([]) : fc.array(fc.oneof(...calls(depth - 1)), { maxLength: 3 })
  const sometimesInside = fc.oneof(fc.constant([]), inside)
  return [
    command(30, 'start', {
      owner: anyOf(0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 'nobody', 'nobody', 'look-alike'),
      kind: anyOf('bash', 'subagent'),
      flaw: mostly({}, { kind: '' }, { label: '' }, { outputLimitBytes: 0 }),
      outputLimitBytes: mostly(undefined, 4096),
      timeoutMs: anyOf(undefined, undefined, 20, 70),
      stopTimeoutMs: anyOf(undefined, undefined, 10, 200),
      streams: fc.boolean(),
      run: mostly('sound', 'throws', 'no hooks', 'no cancel', 'no done', 'async'),
      cancel: anyOf('ignores', 'ignores', 'obeys', 'throws'),
      insideRun: sometimesInside,
      insideCancel: sometimesInside,
    }),
    command(16, 'end', { job: recent, ending }),
    command(5, 'write', { job: recent, text: anyOf('one\n', 'två') }),
    command(7, 'kill', { ...target, reason }),
    command(7, 'interrupt', { ...target, reason }),
    command(7, 'read', target),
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
    command(1, 'dispose', { really: anyOf(false, false, true) }),
  ]
}

/** The calls of one tick are made with no promise callback between them. Then time passes. */
const tick = fc.record(
  {
    calls: fc.array(fc.oneof(...calls(2)), { minLength: 1, maxLength: 3 }),
    ms: fc.oneof({ weight: 4, arbitrary: fc.constant(0) }, { weight: 1, arbitrary: anyOf(5, 15, 50, 200) }),
  },
  { noNullPrototype: true },
)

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
    ticks: fc.array(tick, { maxLength: 30, size: 'max' }),
  },
  { noNullPrototype: true },
)
