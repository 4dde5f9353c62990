import { cp, mkdir, mkdtemp, readdir, symlink, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { execa } from 'execa'
import manifest from '../../package.json' with { type: 'json' }
import { root } from './entries.js'

export const timeout = 300_000

// `npm test` passes on its own project's location, and a git hook its repository's. Neither may reach these.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(GIT_|npm_config_(local_prefix|ignore_scripts)$)/i.test(name),
    ),
  ),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_update_notifier: 'false',
}
export const run = (cwd, file, ...args) => execa(file, args, { cwd, env, extendEnv: false, stdin: 'ignore' })

export const newFolder = () => mkdtemp(join(tmpdir(), 'xstate-jobs-package-'))
export const binIn = (project: string, name = 'xstate-jobs') => join(project, 'node_modules/.bin', name)

/** Packing builds, so it happens in a copy: other tests are running programs from this dist/. */
export async function copyOfPackage(scratch: string) {
  const source = join(scratch, 'source')
  const filter = (path) => path !== join(root, 'test/real/node_modules')
  for (const name of await readdir(root)) {
    if (['.git', 'node_modules', 'dist', 'coverage'].includes(name)) continue
    await cp(join(root, name), join(source, name), { recursive: true, filter })
  }
  return source
}

/** A new project that has installed these packages. */
export async function projectWith(scratch: string, ...packages: string[]) {
  const project = await mkdtemp(join(scratch, 'project-'))
  await writeFile(join(project, 'package.json'), '{ "private": true, "type": "module" }')
  await run(project, 'npm', 'install', ...packages)
  return project
}

/** A new project that holds the present build as npm packs it, and borrows every other package from this one. */
export async function projectWithBuild(scratch: string) {
  const [source, project] = [join(scratch, 'source'), join(scratch, 'project')]
  const installed = join(project, 'node_modules', manifest.name)
  await cp(join(root, 'dist'), join(source, 'dist'), { recursive: true })
  // Without `prepare`, which some versions of npm run even when told to ignore scripts.
  await writeFile(join(source, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }))
  const { stdout: tarball } = await run(source, 'npm', 'pack', '--silent')
  await mkdir(installed, { recursive: true })
  await run(installed, 'tar', '-xzf', join(source, tarball), '--strip-components=1')
  await writeFile(join(project, 'package.json'), '{ "private": true, "type": "module" }')
  await symlink(join(root, 'node_modules'), join(scratch, 'node_modules'))
  return project
}
