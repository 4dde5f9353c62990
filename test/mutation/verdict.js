const leastShare = 0.9
const strictAreas = ['access', 'settlement', 'ordering']

/** What a run of the tests shows. Only a test that ran to its end and failed has caught anything. */
export function judge({ failed, timedOut, output, tests }) {
  if (!failed) return { verdict: 'survived' }
  const undecided = (reason) => ({ verdict: 'undecided', reason, output })
  if (timedOut || /(Test|Hook) timed out in \d+ms/.test(output)) return undecided('the tests timed out')
  if (output.includes('ReferenceError')) return undecided('the code uses a name that does not exist')
  const catcher = tests.find(({ status }) => status === 'failed')
  if (!catcher) return undecided('the run broke down, though no test failed')
  return { verdict: 'caught', reason: catcher.fullName, output }
}

/** Why these results do not pass. Empty if they do. */
export function shortfalls(results) {
  const survivors = results.filter(({ verdict }) => verdict !== 'caught')
  const reasons = survivors
    .filter(({ area }) => strictAreas.includes(area))
    .map(({ area, name }) => `every fault in ${area} must be caught, but "${name}" was not`)
  if (results.length - survivors.length < leastShare * results.length) {
    reasons.push(`fewer than ${leastShare * 100}% of the faults were caught`)
  }
  return reasons
}
