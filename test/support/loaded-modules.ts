import { readFileSync } from 'node:fs'
import { relative } from 'node:path'
import { fileURLToPath } from 'node:url'
import { execa } from 'execa'

const root = fileURLToPath(new URL('../../', import.meta.url))

const hooks = dataUrl(`
  import { writeSync } from 'node:fs'
  export async function resolve(specifier, context, next) {
    const resolved = await next(specifier, context)
    writeSync(2, 'resolved ' + resolved.url + '\\n')
    return resolved
  }`)
const register = dataUrl(`import { register } from 'node:module'; register(${JSON.stringify(hooks)})`)

/** What a real Node imports when it is run with these arguments and no input. */
export async function loadedBy(args: string[]) {
  const { stderr } = await execa(process.execPath, ['--import', register, ...args], { cwd: root, input: '' })
  const urls = unique([...stderr.matchAll(/^resolved (.*)/gm)].map(([, url]) => url))
  const files = urls.filter((url) => url.startsWith('file:')).map((url) => relative(root, fileURLToPath(url)))
  const modules = files.flatMap(modulesIn)
  return {
    builtins: urls.filter((url) => url.startsWith('node:')),
    files,
    /** The files, with each bundle replaced by the modules that it was made from. */
    modules,
    packages: unique(modules.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [])),
  }
}

/** esbuild heads each module's code with its path. */
function modulesIn(file: string): string[] {
  if (!file.startsWith('dist/')) return [file]
  const headings = readFileSync(root + file, 'utf8').matchAll(/^\/\/ ((?:dist|node_modules)\/\S+)$/gm)
  const paths = unique([...headings].map(([, path]) => path))
  return paths.length > 0 ? paths : [file]
}

function unique(items: string[]): string[] {
  return [...new Set(items)]
}

function dataUrl(code: string): string {
  return `data:text/javascript,${encodeURIComponent(code)}`
}
