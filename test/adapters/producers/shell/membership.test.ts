import { expect, test } from 'vitest'
import { Membership } from '../../../../adapters/process/membership.js'

const entry = (pid, facts) => ({
  pid,
  name: 'sleep',
  parent: 1,
  group: pid,
  session: pid,
  identity: `${pid}@1`,
  tag: undefined,
  ...facts,
})
const tagged = { tag: 7 }
const found = (membership, ...scan) => membership.find(scan).map(({ pid }) => pid)

test('members are the session, the tagged and their descendants, and nobody else', () => {
  const members = [entry(100), entry(101, { session: 100 }), entry(102, tagged), entry(50, { parent: 103 })]
  const others = [entry(200), entry(201, { tag: 8 }), entry(202, { parent: 200 })]
  const pids = found(new Membership(100, 7), ...members, entry(103, { parent: 102 }), ...others)
  expect(pids).toEqual([100, 101, 102, 103, 50])
})

test('a member stays one when it is orphaned, but the next holder of its pid is a stranger', () => {
  const membership = new Membership(100, 7)
  found(membership, entry(100), entry(101, { parent: 100 }))
  expect(found(membership, entry(101))).toEqual([101])
  expect(found(membership, entry(101, { identity: '101@2' }))).toEqual([])
})

test("a stranger who got the leader's pid is no member, nor is its session", () => {
  const membership = new Membership(100, 7)
  membership.exited.add(100)
  expect(found(membership, entry(100), entry(101, { session: 100, parent: 100 }))).toEqual([])
})

test('a session that was seen empty is never claimed again', () => {
  const membership = new Membership(100, 7)
  found(membership, entry(102, tagged))
  expect(found(membership, entry(101, { session: 100 }), entry(102, tagged))).toEqual([102])
})
