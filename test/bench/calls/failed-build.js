import assert from 'node:assert/strict'

const faultyLine = 'export const total: number = prices.join()'

/** The compiler's error is in the middle, and a few harmless lines on each side of it have the word "error" too. */
const build = `
  progress() {
    seq "$1" "$2" | sed -E 's|.*5000$|error-page-&|; s|.*|compiled src/components/&.js|'
  }
  progress 1 25000
  tsc --noEmit --pretty cart.ts
  status=$?
  progress 25001 50000
  exit $status`

export async function readBuildError({ call, write }) {
  write('cart.ts', `const prices = [3, 4]\n${faultyLine}\n`)
  write('build.sh', build)
  let answer = await call('bash', { command: 'bash build.sh' })
  assert.match(answer, /exit code: [1-9]/)
  if (!showsError(answer)) {
    const [id] = /(bash|output)-\d+/.exec(answer)
    answer = await call('job_output', { job_id: id, filter: 'error', context: 5 })
  }
  assert.ok(showsError(answer), `the error or its source excerpt is missing:\n${answer}`)
}

function showsError(answer) {
  const parts = ['cart.ts:2:14', "Type 'string' is not assignable to type 'number'", faultyLine, '~~~~~']
  return parts.every((part) => answer.includes(part))
}
