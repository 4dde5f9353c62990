import { fileURLToPath } from 'node:url'
import manifest from '../../package.json' with { type: 'json' }

export const root = fileURLToPath(new URL('../../', import.meta.url))

/** The package's entries of code, the root first. */
export const entries = Object.entries(manifest.exports)
  .filter(([, file]) => file.endsWith('.js'))
  .map(([path, file]) => ({ name: path.slice(2) || 'root', specifier: manifest.name + path.slice(1), file }))
