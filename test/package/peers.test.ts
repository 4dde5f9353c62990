import { expect, test } from 'vitest'
import { peerRanges } from '../../adapters/package/peers.js'
import manifest from '../../package.json' with { type: 'json' }

const optional = Object.keys(manifest.peerDependenciesMeta)

test('no version of an optional peer can stand in the way of an install', () => {
  expect(optional.filter((name) => manifest.peerDependencies[name] !== '*')).toEqual([])
})

test('every optional peer has a range that is checked on use', () => {
  expect(Object.keys(peerRanges)).toEqual(optional)
})
