import { existsSync, readFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { expect, test } from 'vitest'
import { pages, root } from './pages.js'

test('every relative link in the docs leads to a file of the package, and to a heading if it names one', () => {
  const links = pages.flatMap(({ path, text }) =>
    [
      ...prose(text)
        .replaceAll(/`[^`\n]*`/g, '')
        .matchAll(/\]\(([^)\s]+)/g),
    ]
      .map(([, target]) => ({ path, target }))
      .filter(({ target }) => !/^[a-z]+:/.test(target)),
  )

  expect(links).not.toEqual([])
  expect(links.filter((link) => !resolves(link))).toEqual([])
})

test('the README links to every page', () => {
  const [readme, ...others] = pages
  expect(others.map(({ path }) => path).filter((path) => !readme.text.includes(`](${path})`))).toEqual([])
})

function resolves({ path, target }) {
  const [file, anchor] = target.split('#')
  const destination = file ? join(root, dirname(path), file) : join(root, path)
  // The manual is read in the installed package too, which has no source.
  if (!existsSync(destination) || !/^(docs\/|README|CHANGELOG|LICENSE)/.test(relative(root, destination)))
    return false
  return !anchor || anchorsOf(readFileSync(destination, 'utf8')).includes(anchor)
}

/** The anchors that GitHub gives to headings. */
function anchorsOf(text: string) {
  return [...prose(text).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  )
}

function prose(text: string) {
  return text.replaceAll(/^ *```[^]*?^ *```/gm, '')
}
