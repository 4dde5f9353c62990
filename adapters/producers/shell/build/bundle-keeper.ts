// A step of `npm run build`, not in the package. Most of what a keeper costs is the loading of hundreds of modules, so it
// becomes one file with only the code that it uses.
import { writeFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { build, type Plugin } from 'esbuild'
import { licencesOf } from '../../../package/build/licences.js'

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

await writeFile(`dist/${home}/keeper-licences.txt`, await licencesOf(metafile))
