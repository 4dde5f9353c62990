// The program that a watchdog runs when its host has died with live jobs. The build makes it `#sweep-program`.
import { Membership } from './membership.js'
import { ProcessTable } from './process-table.js'
import { sweep } from './sweep.js'
import { jobPrefix } from './watchdog-script.js'

/** This leaves time to force a job within the 3 s that are promised. */
const longestGraceMs = 2000

for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => {})

const table = new ProcessTable(process.env.PROC_ROOT!)
for (const [name, job = ''] of Object.entries(process.env)) {
  if (!name.startsWith(jobPrefix)) continue
  const [graceMs, tag, leader, command, sessions = ''] = job.split(':')
  const membership = new Membership(Number(leader), tag ? Number(tag) : undefined)
  if (command) membership.command = Number(command)
  membership.sessions.clear()
  for (const session of sessions.match(/\d+/g) ?? []) membership.sessions.add(Number(session))
  void sweep(table, membership, Math.min(Number(graceMs), longestGraceMs), new Promise(() => {}))
}
