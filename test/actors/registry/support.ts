import { expect } from 'vitest'
import { handJob } from '../../support/core.js'

/** Starts a hand-driven job, and gives its controls and its id. */
export function begin(jobs, owner, declaration = {}) {
  const hand = handJob({ owner, ...declaration })
  return { ...hand, id: jobs.start(hand.job) }
}

/** Matches a `JobError` by its code and a phrase of its message. */
export function refusal(code, phrase = '') {
  return expect.objectContaining({ name: 'JobError', code, message: expect.stringContaining(phrase) })
}

export const unprintable = Object.create(null)

export function throwing(error) {
  return () => {
    throw error
  }
}
