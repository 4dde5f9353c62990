// The last step of `npm run build`: the page's files that the compiler does not write. It is not in the package.
import { copyFile, readdir, readFile, writeFile } from 'node:fs/promises'
import { charts } from '../../control/actors.js'
import { chartJson } from '../chart-json.js'
import { chartSvg } from './chart-svg.js'

const built = new URL('../page/', import.meta.url)
const source = new URL('../../../../../adapters/hosts/inspector/page/', import.meta.url)

const downloads = []
for (const [name, machine] of Object.entries(charts)) {
  await writeFile(new URL(`${name}.json`, built), `${JSON.stringify(chartJson(machine), null, 2)}\n`)
  downloads.push(`<a href="${name}.json" download>${name}</a>`)
}

const svg = await chartSvg(charts.job)
const template = await readFile(new URL('index.html', source), 'utf8')
const html = template.replace('<!-- chart -->', () => svg).replace('<!-- downloads -->', downloads.join(' '))
await writeFile(new URL('index.html', built), html)
for (const name of await readdir(source)) {
  if (name.endsWith('.css')) await copyFile(new URL(name, source), new URL(name, built))
}
