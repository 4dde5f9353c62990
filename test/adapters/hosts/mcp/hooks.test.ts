// The real hook program against the real server. test/real/waking.test.ts has the clients that run them.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { execa } from 'execa'
import { expect, onTestFinished, test } from 'vitest'
import { awaitFile, eventually, scratchDirectory } from '../../../support/processes.js'
import { bin } from '../cli/cli.js'
import { serve } from './support.js'

const program = join(bin, '../../clients/hook.cjs')
const silent = { code: 0, said: '' }
const marked = (rest) => ({
  code: 2,
  said: expect.stringMatching(new RegExp(`^\\[xstate-jobs runtime event[^]*${rest}`)),
})

function hooksOf(client, env) {
  return async (input, ...mode) => {
    const hook = spawn(process.execPath, [program, client, ...mode], {
      env: { ...env, CLAUDE_PID: process.pid },
    })
    onTestFinished(() => void hook.kill('SIGKILL'))
    hook.stdin.end(typeof input === 'string' ? input : JSON.stringify({ session_id: 'chat', ...input }))
    const [said, [code]] = await Promise.all([text(hook.stderr), once(hook, 'exit')])
    return { code, said }
  }
}

async function setUp(client, entrypoint = 'cli') {
  const env = { HOME: scratchDirectory(), CLAUDE_CODE_ENTRYPOINT: entrypoint }
  const session = client === 'claude-code' && { CLAUDE_CODE_SESSION_ID: 'chat' }
  const server = await serve({ flags: ['--client', client], env: { ...env, ...session } })
  const hook = hooksOf(client, env)
  return {
    ...server,
    env,
    hook,
    idle: (more?) => hook({ hook_event_name: 'Stop', ...more }, 'background'),
    endTurn: () => hook({ hook_event_name: 'Stop' }),
    prompt: (prompt) => hook({ hook_event_name: 'UserPromptSubmit', prompt }, 'background'),
  }
}

test('an ending wakes an idle window once, through the latest of its hooks', async () => {
  const { client, startHeld, idle, texts } = await setUp('claude-code')
  expect(client.getInstructions()).toContain('end your turn rather than wait')
  const finish = await startHeld('build')
  const hooks = [idle(), idle()]
  expect(await Promise.race(hooks)).toEqual(silent)
  finish()
  expect(await Promise.all(hooks)).toEqual(
    expect.arrayContaining([silent, marked('bash-1.*exit code: 3[^]*bye')]),
  )
  expect([await idle(), await texts('job_list')]).toEqual([silent, [expect.any(String)]])
})

test('a job that the model killed or collected wakes nobody', async () => {
  const { startHeld, call, idle } = await setUp('claude-code')
  await startHeld('killed')
  const finish = await startHeld('collected')
  await call('job_kill', { job_id: 'bash-1' })
  finish()
  await call('job_wait', { job_id: 'bash-2' })
  expect(await idle()).toEqual(silent)
})

test('after three wakes in a row, the next waits for the person to speak', async () => {
  const { call, idle, prompt, directory } = await setUp('claude-code')
  const command = `for n in 1 2 3 4; do ${awaitFile('$n')}; echo error $n; touch said-$n; done; sleep 300`
  await call('bash', { command, notify_on: 'error' })
  const print = async (n) => {
    writeFileSync(join(directory, String(n)), '')
    await eventually(() => readdirSync(directory)).toContain(`said-${n}`)
  }
  for (const n of [1, 2, 3]) {
    await print(n)
    const woken = await idle()
    expect(woken).toEqual(marked(`error ${n}`))
    await prompt(`<task-notification>${woken.said}`)
  }
  await print(4)
  const hooks = [idle(), idle()]
  // The first would have been answered with the line, and not dismissed by the second.
  expect(await Promise.race(hooks)).toEqual(silent)
  await prompt('go on')
  expect(await Promise.all(hooks)).toContainEqual(marked('error 4'))
})

test('the conversation that follows /clear is told that it has inherited the jobs', async () => {
  const { startHeld, idle } = await setUp('claude-code')
  const finish = await startHeld('build')
  finish()
  expect(await idle({ session_id: 'another' })).toEqual(marked('inherited[^]*bash-1.*exit code: 3'))
})

test.for(['claude-code', 'codex'])(
  'a run of %s without a window is told once of unfinished work, and never of a server',
  async (name) => {
    const { client, thread, endTurn, idle } = await setUp(name, 'sdk-cli')
    expect(client.getInstructions()).toContain('call job_wait rather than ending your turn')
    const call = thread('chat', 'exec')
    await call('bash', { command: 'echo up; sleep 300', ready: { pattern: 'up' } })
    const listens = `${process.execPath} -e 'require("net").createServer().listen(0, "127.0.0.1", () => console.log("up"))'`
    await call('bash', { command: listens, run_in_background: true })
    await call('job_wait', { job_id: 'bash-2', pattern: 'up' })
    expect(await endTurn()).toEqual(silent)

    await call('bash', { command: 'sleep 300', description: 'a label', run_in_background: true })
    if (name === 'claude-code') expect(await idle()).toEqual(silent)
    expect(await endTurn()).toEqual(marked('unfinished: bash-3\\. '))
    expect(await endTurn()).toEqual(silent)
  },
)

test('a hook is silent and succeeds if its server is frozen, killed or absent, or its input is broken', async () => {
  const { child, exited, startHeld, endTurn, hook, env } = await setUp('claude-code', 'sdk-cli')
  await startHeld('build')
  expect(await hook('{ not json')).toEqual(silent)
  child.kill('SIGSTOP')
  expect(await endTurn()).toEqual(silent)
  child.kill('SIGKILL')
  await exited
  expect(await endTurn()).toEqual(silent)
  expect(await hooksOf('codex', { ...env, HOME: '/nowhere' })({ hook_event_name: 'Stop' })).toEqual(silent)
})

test('a server that ends dismisses its hook, and leaves nothing in the home', async () => {
  const { child, exited, startHeld, idle, env } = await setUp('claude-code')
  await startHeld('build')
  const hooks = [idle(), idle()]
  await Promise.race(hooks)
  child.stdin.end()
  expect([await Promise.all(hooks), await exited]).toMatchObject([[silent, silent], { exitCode: 0 }])
  expect(readdirSync(join(env.HOME, '.xstate-jobs'))).toEqual([])
})

test('Codex is told that a person stopped a job, and nothing that the job or its label says', async () => {
  const { thread, endTurn, env } = await setUp('codex')
  await thread('chat', 'exec')('bash', {
    command: 'echo output; sleep 300',
    name: 'web',
    description: 'label',
  })
  await execa(process.execPath, [bin, 'kill', 'web'], { env, extendEnv: false })
  expect((await endTurn()).said).toMatch(
    /^\[.*\] Background jobs: bash-1 finished: killed, stopped by a person\. Call job_output to read more\.$/,
  )
})
