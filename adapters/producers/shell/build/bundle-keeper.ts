// A step of `npm run build`, not in the package. Most of what a keeper costs is the loading of hundreds of modules, so it
// becomes one file with only the code that it uses.
import { readdir, readFile, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { build, type Plugin } from 'esbuild'

const home = 'adapters/producers/shell'

/** Importing one of our modules does nothing by itself, so those that the keeper takes nothing from can go. */
const onlyWhatIsUsed: Plugin = {
  name: 'only what is used',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\./ }, ({ path, importer }) =>
      importer.endsWith('.ts')
        ? { path: resolve(dirname(importer), path.replace(/\.js$/, '.ts')), sideEffects: false }
        : undefined,
    ),
}

const { metafile } = await build({
  entryPoints: [`${home}/keeper-main.ts`],
  outfile: `dist/${home}/keeper.cjs`,
  bundle: true,
  platform: 'node',
  // An ES module has Node load all that its built-in modules would otherwise load on demand.
  format: 'cjs',
  define: { 'import.meta.url': '__filename' },
  target: 'node20',
  alias: { execa: `./${home}/build/bare-execa.ts` },
  external: ['@xterm/headless'],
  plugins: [onlyWhatIsUsed],
  metafile: true,
  minify: true,
})

const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs))
const packages = new Set(inputs.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []))
const licences = await Promise.all(
  [...packages].map(async (folder) => {
    const file = (await readdir(folder)).find((name) => /^licen[cs]e/i.test(name))
    if (!file) throw new Error(`${folder} has no licence to go with its code`)
    return `# ${folder.split('node_modules/').at(-1)}\n\n${await readFile(join(folder, file), 'utf8')}`
  }),
)
await writeFile(`dist/${home}/keeper-licences.txt`, licences.join('\n'))
