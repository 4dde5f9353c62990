import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = fileURLToPath(new URL('../..', import.meta.url))

export const pages = ['README.md', ...filesIn('docs', '.md')].map(load)
export const programs = filesIn('docs/examples', '.ts').map(load)
/** The programs of the release, except those that are still word for word among today's. */
export const releasedPrograms = filesIn('test/package/released/examples', '.ts')
  .map(load)
  .filter(({ text }) => !programs.some((program) => program.text === text))

function filesIn(folder: string, extension: string) {
  return readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith(extension) && !name.startsWith('dist/'))
    .map((name) => `${folder}/${name}`)
}

function load(path: string) {
  return { path, text: readFileSync(join(root, path), 'utf8') }
}
