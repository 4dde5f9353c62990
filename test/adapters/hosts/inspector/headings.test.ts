import { expect, test } from 'vitest'
import { headingOf } from '../../../../adapters/hosts/inspector/page/tree.js'

test.for([
  ['machine (run k3f9)', 'release.building', 'release › building'],
  ['nightly (key)', 'release.building', 'release › building'],
  ['release.building (x:1 a7c2)', undefined, 'release › building'],
  ['machine (run k3f9)', undefined, 'machine'],
  ['alice', 'release.building', 'alice'],
])('a job of the owner %s that was started by %s is headed %s', ([id, startedBy, heading]) => {
  expect(headingOf({ view: { owner: { id }, startedBy } })).toBe(heading)
})
