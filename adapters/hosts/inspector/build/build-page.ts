// A step of `npm run build`: the page, with the libraries that it needs. This file is not in the package.
import { copyFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { licencesOf } from '../../../package/build/licences.js'
import { charts } from '../../control/actors.js'
import { chartJson } from '../../control/chart-json.js'

const root = fileURLToPath(new URL('../../../../../', import.meta.url))
const source = join(root, 'adapters/hosts/inspector/page')
const built = join(root, 'dist/adapters/hosts/inspector/page')

await rm(built, { recursive: true, force: true })
const { metafile } = await build({
  entryPoints: [join(source, 'main.ts'), join(source, 'main.css')],
  outdir: built,
  bundle: true,
  format: 'esm',
  minify: true,
  metafile: true,
})
await copyFile(join(source, 'index.html'), join(built, 'index.html'))
await copyFile(join(root, 'node_modules/elkjs/lib/elk-worker.min.js'), join(built, 'elk-worker.js'))
for (const [name, machine] of Object.entries(charts)) {
  await writeFile(join(built, `${name}.json`), `${JSON.stringify(chartJson(machine), null, 2)}\n`)
}

await writeFile(join(built, 'licences.txt'), await licencesOf(metafile))
