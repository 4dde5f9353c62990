/** What `npm run test:slow` runs, and `npm test` leaves out: searches, and tests that start many programs in turn. */
export const slowFiles = [
  'model-tests/paths/mutants',
  'test/package/**/*',
  'test/docs/{examples,pipeline}',
  'test/adapters/testing/catalogue',
  'test/adapters/hosts/{cli,mcp}/*',
  'test/adapters/hosts/inspector/cost',
  'test/adapters/hosts/tools/{prompts,terminal,watchers}',
  'test/adapters/producers/contract',
  'test/adapters/producers/shell/{crashes,endings,host-death,persistent}',
  'test/adapters/producers/subagent/{acp,programs}',
  'test/adapters/producers/workflow/{children,limits,script}',
  'test/adapters/stores/sqlite/full-disk',
].map((files) => `${files}.test.ts`)
