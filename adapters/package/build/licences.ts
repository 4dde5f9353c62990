// For the steps of `npm run build`, not in the package.
import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Metafile } from 'esbuild'

/** The licences of the packages whose code is in a bundle, as the text that must go with it. */
export async function licencesOf({ outputs }: Metafile): Promise<string> {
  const folders = Object.values(outputs)
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [])
  const licences = await Promise.all([...new Set(folders)].sort().map(licenceIn))
  return licences.join(`\n${'-'.repeat(80)}\n\n`)
}

async function licenceIn(folder: string): Promise<string> {
  const manifest = await readFile(join(folder, 'package.json'), 'utf8')
  const { name, version } = JSON.parse(manifest) as Record<'name' | 'version', string>
  const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each))
  if (!file) throw new Error(`${folder} has no licence to go with its code`)
  const heading = `${name} ${version}. Its npm package of that name says where its source is.`
  return `${heading}\n\n${await readFile(join(folder, file), 'utf8')}`
}
