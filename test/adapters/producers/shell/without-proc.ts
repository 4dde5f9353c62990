import { ProcessHost } from '../../../../adapters/process/process-host.js'
import { shellJobOn } from '../../../../adapters/producers/shell/shell-job.js'

const blindHost = new ProcessHost({ procRoot: '/no/such/dir' })

/** `shellJob` on a system that has no /proc. */
export const withoutProc = (options) => shellJobOn(blindHost, options)
