// A step of `npm run build`, not in the package. Node takes longer to find and load hundreds of small modules than to run
// them, so the compiled bin.js is replaced with a bundle. It is not minified, so that stack traces stay readable.
import { readFile, rm, writeFile } from 'node:fs/promises'
import { build } from 'esbuild'
import { licencesOf } from '../../../package/build/licences.js'

const home = 'dist/adapters/hosts/cli'

/** What every start of the MCP server needs. Peers, native code and what is loaded on demand come from node_modules. */
const bundled = ['@modelcontextprotocol/server', 'commander', 'execa', 'semver', 'which', 'zod']

type Manifest = Record<'dependencies' | 'peerDependencies', object>
const { dependencies, peerDependencies } = JSON.parse(await readFile('package.json', 'utf8')) as Manifest

await rm(`${home}/chunks`, { recursive: true, force: true })
const { metafile } = await build({
  // Not the source: package.json's `imports` lead to dist/, which would bring a second copy of those modules.
  entryPoints: [`${home}/bin.js`],
  outdir: home,
  allowOverwrite: true,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  // Each `import()` leads to a chunk, so a subcommand still loads only what it needs.
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  external: Object.keys({ ...dependencies, ...peerDependencies }).filter((name) => !bundled.includes(name)),
  // The CommonJS packages among them get Node's modules with `require`, which an ES module lacks.
  banner: {
    js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
  },
  metafile: true,
})
await writeFile(`${home}/chunks/licences.txt`, await licencesOf(metafile))

// A client starts the hook at every turn. Node starts sooner on CommonJS, and then loads only the parts of it that are used.
await build({
  entryPoints: ['dist/adapters/hosts/clients/hook.js'],
  outfile: 'dist/adapters/hosts/clients/hook.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20',
})
