/** What `npm run test:slow` runs, and `npm test` leaves out: searches, and tests that start many programs in turn. */
export const slowFiles = [
  'model-tests/paths/mutants',
  'test/package/**/*',
  'test/docs/{chat,examples,pipeline}',
  'test/adapters/testing/catalogue',
  'test/adapters/hosts/cli/{finding,jobs}',
  'test/adapters/hosts/mcp/{flags,state,subagents}',
  'test/adapters/hosts/inspector/cost',
  'test/adapters/hosts/tools/watchers',
  'test/adapters/producers/contract',
  'test/adapters/producers/shell/{crashes,host-death,persistent}',
  'test/adapters/producers/workflow/limits',
  'test/adapters/stores/sqlite/full-disk',
].map((files) => `${files}.test.ts`)
