import { mkdirSync, readdirSync, readFileSync, symlinkSync, unlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { execa } from 'execa'
import { expect, test } from 'vitest'
import { root } from '../../../docs/pages.js'
import { scratchDirectory } from '../../../support/processes.js'

const [patch, row] = [
  ...readFileSync(join(root, 'docs/guides/dsh.md'), 'utf8').matchAll(/```yaml\n([^]*?)```/g),
].map(([, yaml]) => yaml)
const dshRow = (id, name = id) => `- id: ${id}\n  name: '@deepseek-ai/dsh-${name}'\n`
const otherRows = ['agent', 'system-prompt', 'tools', 'tool-jobs'].map((id) => dshRow(id)).join('')

const program = `
import { Context } from '@deepseek-ai/cordis'
import Include from '@deepseek-ai/cordis-plugin-include'
import Loader from '@deepseek-ai/cordis-plugin-loader'
import { load } from 'js-yaml'

const ctx = new Context()
ctx.baseUrl = import.meta.url
await ctx.plugin(Loader)
ctx.loader.builtins.include = Include
await ctx.loader.create({ name: 'cordis:include', config: { path: './cordis.yml', patches: load(process.argv[2]) } })
await ctx.loader.await()
const jobs = ctx.get('jobs')
const run = () => ({ cancel() {}, done: Promise.resolve({ status: 'completed', output: 'hello' }) })
const job_id = jobs.start({ kind: 'bash', label: 'greet', run })
const call = { callId: '1', name: 'job_output', arguments: { job_id, wait: true }, signal: new AbortController().signal }
console.log(jobs.constructor.name, (await ctx.get('tools').execute(call)).content[0].text)
await ctx.fiber.dispose()
`

test.for([
  ['row', row, '[]'],
  ['patch', dshRow('jobs', 'jobs-local'), patch],
])(
  "the docs' %s swaps the built plugin in under plain node, with the inspector",
  async ([, jobsRow, patches]) => {
    const cwd = projectWithPackages()
    writeFileSync(join(cwd, 'cordis.yml'), otherRows + jobsRow)
    writeFileSync(join(cwd, 'main.mjs'), program)
    const options = { cwd, env: { HOME: cwd }, extendEnv: false }
    const { stdout, stderr } = await execa(
      process.execPath,
      ['--preserve-symlinks', 'main.mjs', patches],
      options,
    )
    expect(stdout).toBe('XStateJobs hello\n[status: completed]')
    expect(stderr).toMatch(/^xstate-jobs: inspector at http:\/\/127\.0\.0\.1:\S+$/)
  },
)

test.for(['0.1.7-rc.2', '0.1.7'])('dsh %s is refused with the versions that work', async (version) => {
  const cwd = projectWithPackages()
  const scope = join(cwd, 'node_modules/@deepseek-ai')
  unlinkSync(scope)
  mkdirSync(join(scope, 'dsh-jobs'), { recursive: true })
  writeFileSync(join(scope, 'dsh-jobs/package.json'), JSON.stringify({ version }))
  writeFileSync(join(cwd, 'main.mjs'), "import 'xstate-jobs/dsh'")
  const options = { cwd, env: { HOME: cwd }, extendEnv: false, reject: false }
  const { stderr } = await execa(process.execPath, ['--preserve-symlinks', 'main.mjs'], options)
  expect(stderr).toContain(`does not work with the installed @deepseek-ai/dsh-jobs ${version};`)
  expect(stderr).toContain('"@deepseek-ai/dsh-jobs@>=0.1.0-rc.8 <0.1.7-0"')
})

/** With --preserve-symlinks, names resolve here as they do in a project that has installed this package. */
function projectWithPackages() {
  const project = scratchDirectory()
  const modules = join(project, 'node_modules')
  mkdirSync(join(modules, 'xstate-jobs'), { recursive: true })
  for (const name of readdirSync(join(root, 'node_modules'))) {
    symlinkSync(join(root, 'node_modules', name), join(modules, name))
  }
  for (const name of ['package.json', 'dist'])
    symlinkSync(join(root, name), join(modules, 'xstate-jobs', name))
  return project
}
