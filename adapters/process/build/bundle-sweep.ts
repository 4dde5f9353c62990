// A step of `npm run build`, not in the package.
import { writeFile } from 'node:fs/promises'
import { build } from 'esbuild'

const { outputFiles } = await build({
  entryPoints: ['adapters/process/watchdog-main.ts'],
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  minify: true,
  write: false,
})
await writeFile(
  'dist/adapters/process/sweep-program.js',
  `export default ${JSON.stringify(outputFiles[0]!.text)}\n`,
)
