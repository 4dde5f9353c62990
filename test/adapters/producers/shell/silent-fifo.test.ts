import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { hasProc, quote, root, runHost, scratchDirectory } from '../../../support/processes.js'
import { endlessGraceMs, hostSource } from './support.js'

test.runIf(hasProc)('jobs end, without lingering, where a named pipe never reports its end', async () => {
  const cwd = scratchDirectory()
  const [shim, node] = [join(cwd, 'shim.so'), join(cwd, 'node')]
  execFileSync('gcc', ['-shared', '-fPIC', '-o', shim, join(root, 'test/platforms/silent-fifo.c')])
  // A keeper does not get the host's environment.
  writeFileSync(node, `#!/bin/sh\nLD_PRELOAD=${quote(shim)} exec ${quote(process.execPath)} "$@"`, {
    mode: 0o700,
  })
  const body = `
    const { openSqliteStore } = await import('xstate-jobs/sqlite')
    const { codexProvider, subagentJob } = await import('xstate-jobs/subagent')
    process.execPath = ${JSON.stringify(node)}

    const onOutput = (bytes) => process.stdout.write(Buffer.from(bytes))
    const patient = { input: 'none', env: process.env, graceMs: 200, lingerMs: ${endlessGraceMs}, onOutput }
    await host.spawn({ ...patient, script: 'echo plain' }).ended
    await host.spawn({ ...patient, script: 'exec > >(sleep .05; cat; sleep .05); echo late' }).ended

    const killed = start('echo ready; sleep 300')
    await ready(killed)
    jobs.kill(killed)
    console.log((await jobs.wait(killed, 9e4)).status)

    const provider = codexProvider({ command: 'true' })
    const subagent = jobs.start(subagentJob({ provider, description: 'leave', prompt: 'Leave.' }))
    console.log((await jobs.wait(subagent, 9e4)).detail.match(/ended without an answer/)?.[0])

    const stored = createJobRegistry({ store: openSqliteStore(${JSON.stringify(join(cwd, 'state'))}) })
    stored.attachController('test')
    const owner = stored.createOwner('chat')
    const id = stored.start(shellJobOn(host, { command: 'echo persistent', owner, persist: true }))
    console.log((await stored.wait(id, 9e4, owner)).detail, stored.read(id, owner).text.trim())
    await stored.dispose()`
  expect(await runHost(hostSource(cwd, body), { env: { LD_PRELOAD: shim } }).ended).toMatchObject({
    exitCode: 0,
    output: 'plain\nlate\nkilled\nended without an answer\nexit code: 0 persistent\n',
  })
})
