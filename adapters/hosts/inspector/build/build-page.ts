// The last step of `npm run build`: the page, with the libraries that it needs. This file is not in the package.
import { copyFile, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { charts } from '../../control/actors.js'
import { chartJson } from '../../control/chart-json.js'

const root = fileURLToPath(new URL('../../../../../', import.meta.url))
const source = join(root, 'adapters/hosts/inspector/page')
const built = join(root, 'dist/adapters/hosts/inspector/page')

await rm(built, { recursive: true, force: true })
const { metafile } = await build({
  absWorkingDir: root,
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

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
)
const licences = await Promise.all(
  [...new Set(folders)].sort().map((folder) => licenceOf(join(root, folder))),
)
await writeFile(join(built, 'licences.txt'), licences.join(`\n${'-'.repeat(80)}\n\n`))

async function licenceOf(folder: string): Promise<string> {
  const { name, version } = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8')) as Record<
    string,
    string
  >
  const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each))!
  const heading = `${name} ${version}. Its npm package of that name says where its source is.`
  return `${heading}\n\n${await readFile(join(folder, file), 'utf8')}`
}
