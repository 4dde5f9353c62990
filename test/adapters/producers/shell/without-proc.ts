import { onTestFinished, vi } from 'vitest'
import { ProcessHost } from '../../../../adapters/process/process-host.js'
import { shellJobOn } from '../../../../adapters/producers/shell/shell-job.js'
import { allPids, hasProc, isAlive, statOf } from '../../../support/processes.js'

const blindHost = new ProcessHost({ procRoot: '/no/such/dir' })
const kill = process.kill.bind(process)

/** `shellJob` on a system that has no /proc, and whose init reaps an orphan as soon as it ends. */
export function withoutProc(options) {
  if (hasProc) hideDeadOrphans()
  return shellJobOn(blindHost, options)
}

/** A container's init may reap late or never, and until then a group of zombies answers as if it ran. */
function hideDeadOrphans() {
  const spy = vi.spyOn(process, 'kill').mockImplementation((target, signal) => {
    const probesGroup = signal === 0 && target < 0
    if (probesGroup && membersOf(-target).every(isDeadOrphan)) throw new Error('kill ESRCH')
    return kill(target, signal)
  })
  onTestFinished(() => spy.mockRestore())
}

const membersOf = (group) => allPids().filter((pid) => statOf(pid)?.group === group)

const isDeadOrphan = (pid) => !isAlive(pid) && statOf(pid)?.parent !== process.pid
