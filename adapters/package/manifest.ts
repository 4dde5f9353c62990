import { createRequire } from 'node:module'

type Manifest = Record<'name' | 'version' | 'description', string>

/** This package's package.json. */
export const manifest = createRequire(import.meta.url)('xstate-jobs/package.json') as Manifest
