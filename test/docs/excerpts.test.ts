import { expect, test } from 'vitest'
import { pages, programs } from './pages.js'

test('every TypeScript block in the docs is part of a program, or is marked as signatures', () => {
  const block = /(<!-- signatures -->\s*)?^ *```(?:ts|typescript)\b.*\n([^]*?)^ *```/gm
  const excerpts = pages.flatMap(({ path, text }) =>
    [...text.matchAll(block)].filter(([, marker]) => !marker).map(([, , code]) => ({ path, code })),
  )
  const sources = programs.map(({ text }) => bareLines(text))

  expect(excerpts).not.toEqual([])
  expect(excerpts.filter(({ code }) => !sources.some((text) => text.includes(bareLines(code))))).toEqual([])
})

/** Whole lines without indentation or blank lines, so that an excerpt may come from inside a block. */
function bareLines(code: string) {
  return `\n${code.trim().replace(/\s*\n\s*/g, '\n')}\n`
}
