import { spawn } from 'node:child_process'
import { mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import { createOutputLog } from 'xstate-jobs'
import { openSqliteStore } from 'xstate-jobs/sqlite'
import { declaration } from './site.js'

const lines = ['queued\n', 'built\n', 'shipped\n']

export const restarts = Object.fromEntries(
  [
    ['a ticket that holds a Date', 'date', /persistence has a ticket of JSON/],
    [
      'a detach that goes on polling',
      'polls',
      /detach lets go.*\n.*\n {2}- an interval of 3 ms, opened at .*restarts.ts/,
    ],
    ['a detach that stops the work', 'stops', /detached work goes on.*\n.*it ended failed \(aborted\)/],
    [
      'a reattach that misreads its ticket',
      'misreads',
      /detached work goes on.*\n.*reattach threw TypeError/,
    ],
    ['a reattach that cannot detach again', 'once', /detached work goes on.*\n.*without persistence/],
    ['a reattach that replays what the store has kept', 'replays', /reads neither lose nor repeat/],
    [
      'a reattach that launches the work again',
      'relaunches',
      /never starts the work again.*\n.*\n {2}- a child process/,
    ],
  ].map(([title, flaw, report]) => [
    title,
    [report, (faulty, site) => build(faulty && flaw, site, flaw === 'relaunches')],
  ]),
)

/** A build on a service that outlives the host, and that moves on by a line whenever it is polled. */
function build(flaw, { folder }, hasAgent) {
  const state = mkdtempSync(join(folder, 'state-'))
  const builds = []
  const launch = () => {
    const agent = hasAgent ? spawn('sleep', ['62'], { stdio: 'ignore' }) : undefined
    agent?.on('error', () => {}).unref()
    return agent
  }
  const follow = (ticket, seen) => {
    const remote = builds[ticket.number]
    const log = createOutputLog()
    let settle
    const done = new Promise((resolve) => (settle = resolve))
    const end = (outcome) => (clearInterval(poll), remote.agent?.kill(), settle(outcome))
    const poll = setInterval(() => {
      if (remote.aborted) return end({ status: 'failed', detail: 'aborted' })
      remote.text += lines[remote.stage++] ?? ''
      log.write(remote.text.slice(seen))
      seen = remote.text.length
      if (remote.stage >= lines.length) end({ status: 'completed' })
    }, 3)
    const detach = () => (
      (remote.aborted = flaw === 'stops'),
      flaw === 'polls' ? (remote.stage = -1e6) : clearInterval(poll)
    )
    return {
      log,
      done,
      cancel: () => end({ status: 'killed' }),
      persistence: { ticket, commit() {}, detach },
    }
  }
  const producer = {
    name: 'builds',
    reattach(ticket, { output }) {
      if (flaw === 'misreads') return follow(ticket.build.ticket, 0)
      if (flaw === 'relaunches') launch()
      const hooks = follow(ticket, flaw === 'replays' ? 0 : (output.kept().at(-1)?.to ?? 0))
      return flaw === 'once' ? { ...hooks, persistence: undefined } : hooks
    },
  }
  const run = () => {
    const number = builds.push({ text: '', stage: 0, agent: launch() }) - 1
    return follow({ producer: 'builds', number, since: flaw === 'date' ? new Date() : Date.now() }, 0)
  }
  return {
    create: () => ({ ...declaration, persist: true, run }),
    openStore: () => openSqliteStore(state, { producers: [producer] }),
  }
}
