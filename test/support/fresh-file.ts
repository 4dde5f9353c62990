// Runs before each test file. A worker keeps its process and its packages, which cost more to load than most files
// take to run, so this takes back what else a file can leave behind.
import { afterAll, vi } from 'vitest'
import './no-credentials.js'

vi.resetModules()
const listeners = process.listeners('warning')

afterAll(() => {
  vi.useRealTimers()
  vi.restoreAllMocks()
  vi.unstubAllEnvs()
  vi.unstubAllGlobals()
  for (const added of process.listeners('warning'))
    if (!listeners.includes(added)) process.off('warning', added)
})
