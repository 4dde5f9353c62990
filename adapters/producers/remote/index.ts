export { connectRemote, type Remote, type RemoteShellJobOptions } from './remote.js'
export type { RemoteOptions, ServerOptions } from './settings.js'
export { startWorker, type RemoteWorker, type WorkerOptions } from './worker.js'
