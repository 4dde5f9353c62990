/** What `npm run test:slow` runs, and `npm test` leaves out: searches, and tests that start many programs in turn. */
export const slowFiles = [
  'model-tests/paths/mutants.test.ts',
  'test/adapters/testing/catalogue.test.ts',
  'test/package/**/*.test.ts',
  'test/adapters/producers/shell/crashes.test.ts',
  'test/adapters/hosts/tools/watchers.test.ts',
  'test/docs/pipeline.test.ts',
]
